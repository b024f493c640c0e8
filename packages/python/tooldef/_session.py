"""The tooldef binary as this application's child."""

import asyncio
import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from ._errors import ToolError
from ._handlers import BaseHandlers, functions, hello
from ._pipe import Head, Pipe, wait
from ._runner import Runner


def binary() -> str:
    """The one that came in this wheel, wherever the installer put it."""
    if named := os.environ.get("TOOLDEF_BINARY"):
        return named
    # It is slow to import, and a process under [handlers] never needs it.
    from importlib.metadata import files

    installed = (str(file.locate()) for file in files("tooldef") or [] if file.name in ("tooldef", "tooldef.exe"))
    return next(filter(os.path.isfile, installed), "tooldef")


class Session:
    """Starts the binary, and again if it has ended. It ends by itself when this process does."""

    def __init__(self, handlers: BaseHandlers | None, options: Sequence[str]) -> None:
        self._handlers = handlers
        self._command = [binary(), "pipe", *options]
        self._folder = os.getcwd()
        self._starting = threading.Lock()
        self._child: tuple[subprocess.Popen[bytes], Pipe, Runner] | None = None
        self._is_closed = False
        self.style: str | None = None
        """That of the last prompt that was taken. With one, calls are also looked for in a reply's text."""

    def is_running(self) -> bool:
        return self._child is not None and not self._child[1].is_closed

    def start(self, loop: asyncio.AbstractEventLoop) -> None:
        """`loop` runs the async handlers."""
        with self._starting:
            if self._is_closed:
                raise ToolError("These tools have been closed.", "cancelled")
            if self.is_running():
                return
            self._stop()
            # In a session of its own, so that what Ctrl-C does is the application's choice.
            process = subprocess.Popen(
                self._command, cwd=self._folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
            assert process.stdin and process.stdout
            pipe = Pipe(process.stdout, process.stdin)
            runner = Runner(pipe, functions(self._handlers), loop)
            greeted = pipe.ask({"method": "hello"}, hello(self._handlers))
            threading.Thread(target=runner.listen, daemon=True).start()
            self._child = process, pipe, runner
            try:
                wait(greeted)
            except BaseException:
                self._stop()
                raise

    def ask(self, head: Head, body: object, approve: Callable[..., object] | None) -> Future[Any]:
        if self._child is None:
            raise ToolError("These tools have been closed.", "cancelled")
        _, pipe, runner = self._child
        number = pipe.new_id()
        if approve:
            runner.approvers[number] = approve
        future = pipe.ask({**head, "id": number, "approves": approve is not None}, body)
        future.add_done_callback(lambda _: runner.approvers.pop(number, None))
        return future

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
            self._stop()

    def _stop(self) -> None:
        if self._child:
            (process, pipe, _), self._child = self._child, None
            pipe.close()
            process.wait()
