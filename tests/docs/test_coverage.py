"""Links lead somewhere, and the reference leaves nothing public out."""

import re

import pytest
import typer

import partwise
from partwise.cli.main import app
from partwise.client import Client
from partwise.server.api import router
from partwise.testing import Simulation
from tests.docs.pages import PAGES, ROOT, name_of, prose_of


def reference(name):
    return prose_of(ROOT / "docs" / "reference" / f"{name}.md")


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose_of(page))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unnamed(names, text):
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w/-])", text)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_index_links_to_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(PAGES) - {target for target, _ in links_of(index)} == {ROOT / "README.md", index}


def test_reference_names_every_public_name():
    methods = [name for cls in (Simulation, Client) for name in vars(cls) if not name.startswith("_")]
    assert unnamed([f"`{name}" for name in (*partwise.__all__, *methods)], reference("python")) == []


def test_reference_names_every_command_with_its_options():
    text = reference("command-line")
    shared = text.partition("## Shared options")[2].partition("\n## ")[0]
    for name, command in typer.main.get_command(app).commands.items():
        rows = re.findall(rf"^\| `{name}\b.*", text, flags=re.MULTILINE)
        options = [(each.secondary_opts or each.opts)[0] for each in command.params if each.opts[0].startswith("-")]
        assert rows, name
        assert unnamed(options, " ".join([*rows, shared])) == [], name


def test_reference_names_every_route():
    routes = [f"{method} {route.path}" for route in router.routes for method in route.methods]
    assert routes
    assert unnamed(routes, reference("http")) == []


def test_reference_names_every_setting():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    settings = set(re.findall(r'"(PARTWISE_[A-Z_]+)"', sources))
    assert settings
    assert unnamed(settings, reference("command-line")) == []
