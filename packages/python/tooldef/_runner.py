"""Runs what the binary asks for: async functions on an event loop, and the others in threads."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ._context import Context
from ._pipe import Head, Pipe

# Above the executor's 256 places times their nesting, so that a nested call never waits for a thread.
MAX_THREADS = 4096


class Runner:
    def __init__(self, pipe: Pipe, functions: Mapping[str, Callable[..., object]], loop: asyncio.AbstractEventLoop) -> None:
        self._pipe = pipe
        self._functions = functions
        self._loop = loop
        self._threads = ThreadPoolExecutor(MAX_THREADS, "tooldef")
        self._running: dict[int, threading.Event] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self.approvers: dict[int, Callable[..., object]] = {}
        """By the request whose calls they decide on."""

    def listen(self) -> None:
        """Returns when the binary has gone, after cancelling what is still running."""
        try:
            self._pipe.listen(self._on_request)
        finally:
            for number in list(self._running):
                self._cancel(number)
            self._threads.shutdown(wait=False)

    def _on_request(self, head: Head, body: Any) -> None:
        if "cancels" in head:
            self._cancel(head["cancels"])
        elif head["method"] == "run":
            context = Context(self._pipe, head)
            self._start(head["id"], context.cancelled, self._functions[head["tool"]], body, context)
        elif head["method"] == "approve":
            approve = self.approvers.get(head["for"], lambda *_: False)
            self._start(head["id"], threading.Event(), approve, head["tool"], body)
        else:
            # A ping, which only a loop that is not blocked answers.
            self._on_loop(self._pipe.answer, head["id"], None)

    def _start(self, number: int, cancelled: threading.Event, function: Callable[..., object], *arguments: object) -> None:
        self._running[number] = cancelled
        schedule = self._on_loop if inspect.iscoroutinefunction(function) else self._threads.submit
        schedule(self._run, number, function, arguments)

    def _run(self, number: int, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        try:
            result = function(*arguments)
        except BaseException as error:  # noqa: BLE001 - even `sys.exit` ends only its own call
            self._pipe.fail(number, error)
        else:
            if inspect.isawaitable(result):
                return self._on_loop(self._spawn, number, result)
            self._pipe.answer(number, result)
        self._running.pop(number, None)

    def _spawn(self, number: int, result: Awaitable[object]) -> None:
        task = self._tasks[number] = self._loop.create_task(self._finish(number, result))
        if self._running[number].is_set():
            self._loop.call_soon(task.cancel)

    async def _finish(self, number: int, result: Awaitable[object]) -> None:
        try:
            self._pipe.answer(number, await result)
        except BaseException as error:  # noqa: BLE001 - as in `_run`
            self._pipe.fail(number, error)
        finally:
            self._running.pop(number, None)
            self._tasks.pop(number, None)

    def _cancel(self, number: int) -> None:
        if cancelled := self._running.get(number):
            cancelled.set()
            self._on_loop(self._cancel_task, number)

    def _cancel_task(self, number: int) -> None:
        if task := self._tasks.get(number):
            task.cancel()

    def _on_loop(self, function: Callable[..., object], *arguments: object) -> None:
        # The application may have closed its loop.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)
