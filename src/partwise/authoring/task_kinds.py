"""The ways to run a task's function: in the worker, as a command that it returns, or in another interpreter."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from partwise.authoring.airflow_options import refuse_templates, templates_in
from partwise.authoring.context import AIRFLOW_NAMES, CONTEXT_NAMES
from partwise.authoring.interpreters import call_in, portable_source
from partwise.authoring.processes import check_exit, environment_for, run_program
from partwise.errors import InvalidType, InvalidValue, shown
from partwise.secrets.references import REFERENCE, with_secrets_named
from partwise.secrets.secret import Secret


class Call(NamedTuple):
    """What a task's function is to be called with."""

    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    context: Mapping[str, Any]
    is_read: bool  # whether another task takes its result


class InWorker:
    """`@task`, and the base of the other kinds."""

    decorator: ClassVar[str] = "@task"
    own_options: ClassVar[tuple[str, ...]] = ()
    context_names: ClassVar[Collection[str]] = ("context", *CONTEXT_NAMES, *AIRFLOW_NAMES)

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self.function = function
        self.env = _checked_env(options.get("env"))
        self.has_literal_braces = bool(options.get("literal_braces"))

    def run(self, call: Call) -> Any:
        return self.function(*call.arguments, **call.keywords)

    def templates(self) -> Iterator[str]:
        return templates_in(self.env)


class Command(InWorker):
    decorator = "@task.bash"
    own_options = ("env", "cwd")

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        super().__init__(function, options)
        self._cwd = None if options.get("cwd") is None else _path(options["cwd"], "cwd")

    def run(self, call: Call) -> str | None:
        arguments = command_arguments(super().run(call), self.decorator)
        _refuse_secrets(arguments)
        if not self.has_literal_braces:
            refuse_templates(templates_in(arguments))
        code, last_line = run_program(
            arguments, environment_for(call.context, self.env), self._cwd, keeps_last_line=call.is_read
        )
        check_exit("The command", code)
        return last_line

    def templates(self) -> Iterator[str]:
        return templates_in([self.env, self._cwd, constants_of(self.function)])


class InOtherPython(InWorker):
    decorator = "@task.external_python"
    own_options: ClassVar[tuple[str, ...]] = ("python", "env")
    context_names = ("partition_key", "partition_date", "partition", "partitions", "dag_run", *AIRFLOW_NAMES)

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        super().__init__(function, options)
        self._source = portable_source(function, self.decorator)
        self._find_interpreter = self._finder(options)

    def run(self, call: Call) -> Any:
        environment = environment_for(call.context, self.env)
        return call_in(self._find_interpreter(), self._source, call.arguments, call.keywords, environment)

    def _finder(self, options: Mapping[str, Any]) -> Callable[[], str]:
        if options.get("python") is None:
            raise InvalidType("@task.external_python needs an interpreter, as in python='/opt/ml/bin/python'.")
        python = _path(options["python"], "python")
        return lambda: python


class InVirtualenv(InOtherPython):
    decorator = "@task.virtualenv"
    own_options = ("requirements", "python_version", "env")

    def _finder(self, options: Mapping[str, Any]) -> Callable[[], str]:
        given = options.get("requirements") or ()
        version = options.get("python_version")
        if isinstance(given, str) or not all(isinstance(requirement, str) for requirement in given):
            raise InvalidType(f"requirements takes a list such as ['pandas==2.2.3'], not {shown(given)}.")
        if version is not None and not isinstance(version, str):
            raise InvalidType(f"python_version must be a string such as '3.10', not {shown(version)}.")
        requirements = sorted({requirement.strip() for requirement in given})
        from partwise.authoring.virtualenvs import interpreter_with  # it is slow to import, and seldom needed

        return lambda: interpreter_with(requirements, version)


def command_arguments(command: object, decorator: str) -> list[str]:
    """Return the arguments that run what a function returned: text in bash, or a list as it is."""
    if isinstance(command, str) and command.strip():
        return ["bash", "-e", "-o", "pipefail", "-c", command]
    if isinstance(command, (list, tuple)) and command:
        return [_path(with_secrets_named(part), "Each part of a command") for part in command]
    raise InvalidValue(f"A {decorator} function returns its command, as text or a list, not {shown(command)}.")


def constants_of(function: Callable[..., Any]) -> list[object]:
    """List the values that are written in a function's code, other than its docstring."""
    code = getattr(function, "__code__", None)
    return [constant for constant in code.co_consts if constant != function.__doc__] if code else []


def _checked_env(env: object) -> dict[str, str]:
    if env is not None and not isinstance(env, Mapping):
        raise InvalidType(f"env takes a dict of names and values, not {type(env).__name__}.")
    for name, value in (env or {}).items():
        if not isinstance(name, str) or not isinstance(value, (str, os.PathLike, Secret)):
            raise InvalidType(f"env[{shown(name)}] must be a string or a Secret, not {type(value).__name__}.")
    return {name: os.fspath(with_secrets_named(value)) for name, value in (env or {}).items()}


def _refuse_secrets(arguments: list[str]) -> None:
    """Refuse a `Secret` in a command. A shell would read its reference as empty, and anyone can list arguments."""
    for argument in arguments:
        if (reference := REFERENCE.search(argument)) and reference["kind"] == "secret":
            raise InvalidValue(
                f"The command holds Secret({reference['name']!r}), which other users of the machine could see there. "
                f"Give the task env={{'PASSWORD': Secret({reference['name']!r})}}, and write \"$PASSWORD\"."
            )


def _path(value: object, argument: str) -> str:
    if not isinstance(value, (str, os.PathLike)):
        raise InvalidType(f"{argument} must be a string or a path, not {shown(value)}.")
    return os.fsdecode(value)
