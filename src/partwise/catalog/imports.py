"""Finds which of a user's modules import which others."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath


class Imports:
    """The import statements in some modules, given as text by path. Those inside functions count too."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts

    def importers_of(self, path: str) -> set[str]:
        """Find the files that import a file, directly or through others."""
        found: set[str] = set()
        unfollowed = [path]
        while unfollowed:
            module = unfollowed.pop().removesuffix(".py").removesuffix("/__init__")
            new = self._direct_importers[module] - found
            found |= new
            unfollowed += new
        return found

    @cached_property
    def _direct_importers(self) -> dict[str, set[str]]:
        importers = defaultdict(set)
        for path, text in self._texts.items():
            with suppress(SyntaxError, ValueError):  # such a file has not loaded, so none of it runs
                for module in _modules_named(ast.parse(text), PurePosixPath(path)):
                    for imported in (module, *module.parents):
                        importers[str(imported)].add(path)
        return importers


def _modules_named(tree: ast.AST, file: PurePosixPath) -> Iterator[PurePosixPath]:
    """Yield what a file's import statements name, as paths with no suffix."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (PurePosixPath(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.parts[: -node.level] if node.level else ()
            module = (node.module or "").split(".")
            yield from (PurePosixPath(*package, *module, alias.name) for alias in node.names)
