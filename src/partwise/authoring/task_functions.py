"""`@task` and its kinds: a function that adds a task to a Dag each time that it is called."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, overload

from partwise.authoring.airflow_options import OTHER_TASK_KINDS, refuse_templates, supported_only, templates_in
from partwise.authoring.assets import Asset
from partwise.authoring.context import AIRFLOW_NAMES, CONTEXT_NAMES
from partwise.authoring.task_kinds import Call, Command, InOtherPython, InVirtualenv, InWorker
from partwise.authoring.tasks import TASK_OPTIONS, Task, TaskResult, open_dag
from partwise.errors import InvalidType, InvalidValue, shown

_AIRFLOW_ONLY_CONTEXT = {"ti", "task_instance", "ds_nodash", "ts", "inlet_events"}
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class TaskFunction:
    """A function under `@task`. Each call inside a Dag adds one task; `function` is the plain function."""

    def __init__(self, function: Callable[..., Any], kind: type[InWorker], options: dict[str, Any]) -> None:
        self.function = check_function(function, kind.decorator)
        self._kind = kind(function, options)
        self._options = options
        functools.update_wrapper(self, function, updated=())

    def override(self, **options: Any) -> "TaskFunction":
        """Return the same function with other options."""
        return _Decorator(type(self._kind))(**{**self._options, **options})(self.function)

    def expand(self, **_: object) -> None:
        raise InvalidType(
            "expand() is not supported. Choose keys at run time instead: add them with add_partitions(), "
            "and a Dag that reads the asset runs for each."
        )

    partial = expand_kwargs = expand

    def __call__(self, *arguments: Any, **keywords: Any) -> TaskResult:
        name = self.function.__name__
        if (dag := open_dag()) is None:
            raise InvalidValue(
                f"The task {name!r} is called outside a Dag. Call it inside `with DAG(...)` or a @dag function; "
                f"to run it as plain Python, call {name}.function(...)."
            )
        injected = _context_parameters(self._kind, arguments, keywords)

        def body(context: Mapping[str, Any], results: Mapping[str, Any], _: Mapping[str, Asset]) -> Any:
            refuse_templates(added.templates)  # only an earlier release can have deployed these
            given, named = _replace_results((arguments, keywords), lambda result: result.resolve(results))
            named |= {wanted: context if wanted == "context" else context[wanted] for wanted in injected}
            return self._kind.run(Call(given, named, context, added.is_read))

        added = Task(dag, name, body, self._options)
        added.env = self._kind.env
        if not self._kind.has_literal_braces:
            added.templates = [*templates_in((arguments, keywords)), *self._kind.templates()]

        def depend(result: TaskResult) -> TaskResult:
            added.run_after(result.task)
            added.reads.add(result.task.task_id)
            result.task.is_read = True
            return result

        _replace_results((arguments, keywords), depend)
        return TaskResult(added)


class _Decorator:
    def __init__(self, kind: type[InWorker]) -> None:
        self._kind = kind

    @overload
    def __call__(self, function: Callable[..., Any], /) -> TaskFunction: ...
    @overload
    def __call__(self, /, **options: Any) -> Callable[[Callable[..., Any]], TaskFunction]: ...
    def __call__(self, function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
        options = supported_only(self._kind.decorator, options, [*TASK_OPTIONS, *self._kind.own_options])
        define = functools.partial(TaskFunction, kind=self._kind, options=options)
        return define if function is None else define(function)


class _TaskDecorator(_Decorator):
    """Make a function a task. `bash` runs the command that it returns; the other two run it in another Python."""

    bash = _Decorator(Command)
    external_python = _Decorator(InOtherPython)
    virtualenv = _Decorator(InVirtualenv)

    if not TYPE_CHECKING:  # so that a type checker still finds a misspelled kind

        def __getattr__(self, name: str) -> NoReturn:
            advice = OTHER_TASK_KINDS.get(name, "Use @task, @task.bash, @task.external_python or @task.virtualenv.")
            raise AttributeError(f"@task.{name} is not supported. {advice}")


task = _TaskDecorator(InWorker)


def check_function(function: Callable[..., Any], decorator: str) -> Callable[..., Any]:
    if not callable(function):
        raise InvalidType(f"{decorator} takes keyword arguments only, not {shown(function)}.")
    if not hasattr(function, "__name__"):
        raise InvalidType(f"{decorator} needs a function with a name, not {shown(function)}. Wrap it in a def.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InvalidType(f"{function.__name__} yields, which {decorator} does not support. Use outlet_events instead.")
    return function


def _context_parameters(kind: InWorker, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[str]:
    """Return the context values that a call leaves to be injected."""
    signature = inspect.signature(kind.function)
    name = kind.function.__name__
    try:
        given = {*signature.bind_partial(*arguments, **keywords).arguments, *keywords}
    except TypeError as error:
        raise InvalidType(f"The call of the task {name!r} does not fit its function: {error}.") from None
    injected = []
    values = [value_name for value_name in kind.context_names if value_name != "context"]
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            injected += [value_name for value_name in values if value_name not in given and value_name not in injected]
        elif parameter.name in given or parameter.kind not in _NAMED:
            continue
        elif _keeps_its_default(parameter):
            given.add(parameter.name)
        elif parameter.name in kind.context_names:
            injected.append(parameter.name)
        else:
            raise InvalidType(
                f"The task {name!r} gets no value for its parameter {parameter.name!r}. Pass one, "
                f"or name a value of the context that {kind.decorator} gives: {', '.join(values)}."
            )
    return injected


def _keeps_its_default(parameter: inspect.Parameter) -> bool:
    """Tell whether a parameter named like a context value keeps its own default, as in `load(partitions=8)`."""
    if parameter.default is parameter.empty:
        return False
    if parameter.name in AIRFLOW_NAMES or parameter.name in _AIRFLOW_ONLY_CONTEXT:
        return parameter.default is not None
    return parameter.name == "partitions" or parameter.name not in ("context", *CONTEXT_NAMES)


def _replace_results(value: Any, replace: Callable[[TaskResult], Any]) -> Any:
    if isinstance(value, TaskResult):
        return replace(value)
    if type(value) in (list, tuple, set):
        return type(value)(_replace_results(item, replace) for item in value)
    if type(value) is dict:
        return {key: _replace_results(item, replace) for key, item in value.items()}
    return value
