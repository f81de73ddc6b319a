"""Tasks, their order, and the values that pass between them."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, Self, TypeVar, overload

from partwise.authoring.assets import Asset, AssetRef, as_assets
from partwise.authoring.context import CONTEXT_NAMES
from partwise.authoring.identifiers import check_identifier
from partwise.errors import InvalidType, InvalidValue, refuse_unsupported, shown
from partwise.partitions.instants import check_duration

TASK_OPTIONS = ["task_id", "outlets", "inlets", "retries", "retry_delay", "execution_timeout"]
_AIRFLOW_ONLY_CONTEXT = {
    *("ti", "task_instance", "ds", "ds_nodash", "ts", "logical_date"),
    *("data_interval_start", "data_interval_end", "inlet_events"),
}
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_Other = TypeVar("_Other")
_open_dags: ContextVar[tuple["TaskGraph", ...]] = ContextVar("open_dags", default=())

# Calls the user's function, given the context, the results of earlier tasks and the resolved assets by name.
Body = Callable[[Mapping[str, Any], Mapping[str, Any], Mapping[str, Asset]], Any]


class TaskGraph:
    """The tasks of one Dag, and their default options. Inside its `with` block, a task that is called joins it."""

    def __init__(self, default_args: Mapping[str, Any]) -> None:
        self.default_args = dict(default_args)
        self.task_dict: dict[str, Task] = {}

    def __enter__(self) -> Self:
        _open_dags.set((*_open_dags.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _open_dags.set(_open_dags.get()[:-1])


class Task:
    def __init__(self, dag: TaskGraph, name: str, body: Body, options: Mapping[str, Any]) -> None:
        settings = {**dag.default_args, **options}
        self.dag = dag
        self.task_id = _unused_id(dag, check_identifier(settings.get("task_id") or name, "task_id"))
        self.body = body
        self.outlets: list[Asset | AssetRef] = as_assets(settings.get("outlets"), "outlets")
        self.inlets: list[Asset | AssetRef] = as_assets(settings.get("inlets"), "inlets")
        self.retries = settings.get("retries") or 0
        if type(self.retries) is not int or self.retries < 0:
            raise InvalidValue(f"retries must be 0 or more, not {shown(self.retries)}.")
        delay = settings.get("retry_delay", timedelta(minutes=5))
        self.retry_delay = check_duration(
            timedelta(seconds=delay) if type(delay) in (int, float) else delay, "retry_delay"
        )
        self.execution_timeout: timedelta | None = settings.get("execution_timeout")
        if self.execution_timeout is not None and not check_duration(self.execution_timeout, "execution_timeout"):
            raise InvalidValue("execution_timeout must be longer than zero. Leave it out for no limit.")
        self.upstream: set[str] = set()
        self.reads: set[str] = set()  # the tasks whose return values are its arguments
        dag.task_dict[self.task_id] = self

    def run_after(self, earlier: "Task") -> None:
        if earlier.dag is not self.dag:
            raise InvalidValue(
                f"{earlier.task_id!r} and {self.task_id!r} are in different Dags. Join Dags with an asset instead."
            )
        if self.task_id in earlier._lineage():
            raise InvalidValue(
                f"Running {self.task_id!r} after {earlier.task_id!r} makes a cycle. Remove one of its >> or <<."
            )
        self.upstream.add(earlier.task_id)

    def _lineage(self) -> set[str]:
        """This task and all that run before it."""
        found, newest = {self.task_id}, {self.task_id}
        while newest := {earlier for each in newest for earlier in self.dag.task_dict[each].upstream} - found:
            found |= newest
        return found


class TaskResult:
    """A task in a Dag. Pass it to another task to hand over its return value, or order tasks with `>>` and `<<`."""

    def __init__(self, task: Task, path: tuple[str | int, ...] = ()) -> None:
        self.task = task
        self._path = path

    def resolve(self, results: Mapping[str, Any]) -> Any:
        value = results[self.task.task_id]
        for step in self._path:
            value = value[step]
        return value

    def __getitem__(self, key: str | int) -> "TaskResult":
        return TaskResult(self.task, (*self._path, key))

    def __iter__(self) -> Any:
        raise InvalidType(f"The result of {self.task.task_id!r} is known only at run time. Loop over it inside a task.")

    def __format__(self, _: str) -> str:
        raise InvalidType(f"The result of {self.task.task_id!r} is known only at run time. Format it inside a task.")

    def __rshift__(self, later: _Other) -> _Other:
        for task in _tasks_in(later):
            task.run_after(self.task)
        return later

    def __lshift__(self, earlier: _Other) -> _Other:
        for task in _tasks_in(earlier):
            self.task.run_after(task)
        return earlier

    def __rrshift__(self, earlier: object) -> "TaskResult":
        self.__lshift__(earlier)
        return self

    def __rlshift__(self, later: object) -> "TaskResult":
        self.__rshift__(later)
        return self


class TaskFunction:
    """A function under `@task`. Each call inside a Dag adds one task; `function` is the plain function."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function = check_function(function, "@task")
        self._options = options
        functools.update_wrapper(self, function, updated=())

    def override(self, **options: Any) -> "TaskFunction":
        return task(**{**self._options, **options})(self.function)

    def expand(self, **_: object) -> None:
        raise InvalidType("expand() is not supported. Add the keys with add_partitions(), and a Dag runs for each.")

    partial = expand

    def __call__(self, *arguments: Any, **keywords: Any) -> TaskResult:
        name = self.function.__name__
        if (dag := next(reversed(_open_dags.get()), None)) is None:
            raise InvalidValue(
                f"The task {name!r} is called outside a Dag. Call it inside `with DAG(...)` or a @dag function; "
                f"to run it as plain Python, call {name}.function(...)."
            )
        injected = _context_parameters(self.function, arguments, keywords)

        def body(context: Mapping[str, Any], results: Mapping[str, Any], _: Mapping[str, Asset]) -> Any:
            given, named = _replace_results((arguments, keywords), lambda result: result.resolve(results))
            return self.function(*given, **named, **{n: context if n == "context" else context[n] for n in injected})

        added = Task(dag, name, body, self._options)

        def depend(result: TaskResult) -> TaskResult:
            added.run_after(result.task)
            added.reads.add(result.task.task_id)
            return result

        _replace_results((arguments, keywords), depend)
        return TaskResult(added)


@overload
def task(function: Callable[..., Any], /) -> TaskFunction: ...
@overload
def task(**options: Any) -> Callable[[Callable[..., Any]], TaskFunction]: ...
def task(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a task. Takes `task_id`, `outlets`, `inlets`, `retries`, `retry_delay`, `execution_timeout`."""
    refuse_unsupported("@task", [name for name in options if name not in TASK_OPTIONS], TASK_OPTIONS)
    return functools.partial(TaskFunction, options=options) if function is None else TaskFunction(function, options)


def check_function(function: Callable[..., Any], decorator: str) -> Callable[..., Any]:
    if not callable(function):
        raise InvalidType(f"{decorator} takes keyword arguments only, not {shown(function)}.")
    if not hasattr(function, "__name__"):
        raise InvalidType(f"{decorator} needs a function with a name, not {shown(function)}. Wrap it in a def.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InvalidType(f"{function.__name__} yields, which {decorator} does not support. Use outlet_events instead.")
    return function


def _context_parameters(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> list[str]:
    """The context values that a call leaves to be injected."""
    signature, name = inspect.signature(function), function.__name__
    try:
        given = {*signature.bind_partial(*arguments, **keywords).arguments, *keywords}
    except TypeError as error:
        raise InvalidType(f"The call of the task {name!r} does not fit its function: {error}.") from None
    injected = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            injected += [each for each in CONTEXT_NAMES if each not in given and each not in injected]
        elif parameter.name in given or parameter.kind not in _NAMED:
            continue
        elif parameter.name == "partitions" and parameter.default is not parameter.empty:
            given.add(parameter.name)  # tasks such as `load(partitions=8)` are older than this value of the context
        elif parameter.name in CONTEXT_NAMES or parameter.name == "context":
            injected.append(parameter.name)
        elif parameter.default is parameter.empty or (
            parameter.default is None and parameter.name in _AIRFLOW_ONLY_CONTEXT
        ):
            raise InvalidType(
                f"The task {name!r} gets no value for its parameter {parameter.name!r}. Pass one, "
                f"or name a value of the context: {', '.join(CONTEXT_NAMES)}."
            )
    return injected


def _replace_results(value: Any, replace: Callable[[TaskResult], Any]) -> Any:
    if isinstance(value, TaskResult):
        return replace(value)
    if type(value) in (list, tuple, set):
        return type(value)(_replace_results(item, replace) for item in value)
    if type(value) is dict:
        return {key: _replace_results(item, replace) for key, item in value.items()}
    return value


def _tasks_in(value: object) -> Iterable[Task]:
    for item in value if isinstance(value, (list, tuple, set)) else [value]:
        if not isinstance(item, TaskResult):
            raise InvalidType(
                f">> and << order tasks, not {shown(item)}. Call each task first, as in load() >> report()."
            )
        yield item.task


def _unused_id(dag: TaskGraph, wanted: str) -> str:
    task_id, copies = wanted, 0
    while task_id in dag.task_dict:
        copies += 1
        task_id = f"{wanted}__{copies}"
    return task_id
