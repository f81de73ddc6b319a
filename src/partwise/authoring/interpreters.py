"""Calls a function in another Python, which gets its source and its arguments as JSON and needs nothing installed."""

import ast
import dataclasses
import inspect
import json
import os
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from partwise.authoring.context import DagRun, InputSpans, PartitionInfo
from partwise.authoring.processes import CommandFailed, check_exit, run_program
from partwise.errors import InvalidType, InvalidValue
from partwise.secrets.secret import Secret

_PROGRAM = Path(__file__).with_name("other_python.py")
_OF_THIS_PYTHON = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")


class Source(NamedTuple):
    name: str
    file: str
    line: int  # on which `text` starts
    text: str  # without decorators


def portable_source(function: Callable[..., Any], decorator: str) -> Source:
    if not inspect.isfunction(function) or function.__name__ == "<lambda>":
        raise InvalidType(f"{decorator} sends a function's source to another Python, so it needs one made with def.")
    if outer := function.__code__.co_freevars:
        raise InvalidValue(
            f"{function.__name__} uses {outer[0]!r} from outside, which {decorator} cannot send. Pass it in."
        )
    try:
        lines, first = inspect.getsourcelines(function.__code__)
    except OSError:
        raise InvalidValue(f"{decorator} cannot find the source of {function.__name__}. Define it in a file.") from None
    is_nested = lines[0][0].isspace()
    tree: Any = ast.parse("if 1:\n" * is_nested + "".join(lines)).body[0]
    decorators = (tree.body[0] if is_nested else tree).lineno - 1 - is_nested
    text = "if 1:\n" * is_nested + "".join(lines[decorators:])
    return Source(function.__code__.co_name, function.__code__.co_filename, first + decorators - is_nested, text)


def call_in(
    python: str, source: Source, arguments: tuple[Any, ...], keywords: dict[str, Any], environment: dict[str, str]
) -> Any:
    try:
        request = json.dumps({**source._asdict(), "arguments": arguments, "keywords": keywords}, default=_as_json)
    except (TypeError, ValueError) as error:
        raise InvalidValue(
            f"The arguments of {source.name} go to another Python, so they must be JSON: {error}."
        ) from None
    environment = environment_of(python, environment)
    import tempfile  # not at the top: it would add a tenth to importing Partwise

    with tempfile.TemporaryDirectory(prefix="partwise-") as folder:
        program = Path(folder, "call.py")
        reply = Path(folder, "reply.json")
        program.write_bytes(_PROGRAM.read_bytes())  # so that its neighbours are not on the other's path
        Path(folder, "request.json").write_text(request)
        code, _ = run_program([python, "-u", str(program)], environment)
        answer = json.loads(reply.read_text()) if reply.exists() else {}
    if "error" in answer:
        raise CommandFailed(answer["error"])
    check_exit(python, code)
    if "result" not in answer:
        raise CommandFailed(f"{python} ended before {source.name} had returned. Check that it is Python 3.7 or later.")
    return answer["result"]


def environment_of(python: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """Return the environment for another Python, without what points at this one."""
    environment = {name: value for name, value in inherited.items() if name not in _OF_THIS_PYTHON}
    if os.sep in python:  # the programs that were installed with it come first
        environment["PATH"] = f"{Path(python).absolute().parent}{os.pathsep}{environment.get('PATH', os.defpath)}"
    return environment


def _as_json(value: object) -> object:
    """Convert a value of the context for JSON: a time to ISO 8601 text, a record to a dict, a `Secret` to its value."""
    if isinstance(value, Secret):
        return value.get()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, InputSpans):
        return {name: span._asdict() for name, span in value.items()}
    if isinstance(value, (DagRun, PartitionInfo)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"a {type(value).__name__} is not")
