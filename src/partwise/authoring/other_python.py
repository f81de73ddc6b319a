"""The program that another interpreter runs for `interpreters.call_in`. It must work in Python 3.7, on its own."""

import __future__

import builtins
import inspect
import json
import linecache
import signal
import sys
import traceback
from pathlib import Path
from typing import Any


class Terminated(BaseException):
    pass


def terminate(*_: object) -> None:
    raise Terminated


def call(request: Any) -> Any:
    text = "\n" * (request["line"] - 1) + request["text"]
    file = request["file"]
    linecache.cache[file] = (len(text), None, text.splitlines(True), file)
    names = {"__name__": "partwise_task", "__builtins__": builtins}
    exec(compile(text, file, "exec", __future__.annotations.compiler_flag), names)
    function: Any = names[request["name"]]
    result = function(*request["arguments"], **request["keywords"])
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return result


def answer(request: Any) -> str:
    try:
        result = call(request)
    except SystemExit as stop:
        if stop.code:
            raise
        result = None
    except Exception as error:
        traceback.print_exc()
        hint = ". It runs in another Python, so it must import and define all that it uses"
        return json.dumps({"error": f"{type(error).__name__}: {error}{hint if isinstance(error, NameError) else ''}"})
    try:
        return json.dumps({"result": result}, allow_nan=False)
    except (TypeError, ValueError) as error:
        return json.dumps({"error": f"The result comes from another Python, so it must be JSON: {error}."})


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, terminate)
    folder = Path(sys.argv[0]).parent
    (folder / "reply.json").write_text(answer(json.loads((folder / "request.json").read_text())))
