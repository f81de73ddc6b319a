"""The manual's pages, and the fenced blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_FENCE = re.compile(r'^```(\w*)(?: title="(.+?)")?(?: from="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    title: str | None
    source: str | None
    text: str
    line: int


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    text = page.read_text()
    return [Block(*found.groups(), text.count("\n", 0, found.start(4))) for found in _FENCE.finditer(text)]


def prose_of(page):
    return _FENCE.sub("", page.read_text())
