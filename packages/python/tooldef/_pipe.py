"""Requests and answers, both ways, between this process and the tooldef binary."""

import dataclasses
import itertools
import json
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import IO, Any, TypeAlias

from ._errors import ToolError

PROTOCOL = 1

Head: TypeAlias = dict[str, Any]


def _plain(value: Any) -> Any:
    """The SDKs' replies are Pydantic models."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain).encode


class Pipe:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader = reader
        self._writer = writer
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._awaited: dict[int, Future[Any]] = {}
        self.is_closed = False

    def new_id(self) -> int:
        return next(self._ids)

    def ask(self, head: Head, body: object = None) -> Future[Any]:
        """Cancelling the future cancels the request."""
        number = head.get("id") or self.new_id()
        line = self._line({**head, "id": number}, body)
        future: Future[Any] = Future()
        self._awaited[number] = future
        future.add_done_callback(lambda _: self._give_up(number))
        self._write(line)
        if self.is_closed:
            self._fail_awaited()
        return future

    def answer(self, number: int, result: object) -> None:
        try:
            line = self._line({"answers": number}, result)
        except Exception as error:  # noqa: BLE001 - a model's own serializer may raise anything
            self.fail(number, error)
        else:
            self._write(line)

    def fail(self, number: int, error: BaseException) -> None:
        if isinstance(error, ToolError):
            failure = {"kind": error.kind, "message": str(error.message), "argument": error.argument}
        else:
            message = traceback.format_exception_only(error)[-1].strip()
            failure = {"kind": "internal", "message": message, "traceback": "".join(traceback.format_exception(error))}
        self._write(self._line({"answers": number, "error": failure}, None))

    def listen(self, on_request: Callable[[Head, Any], None]) -> None:
        """Returns when the other side has gone."""
        try:
            for line in self._reader:
                if not line.endswith(b"\n"):
                    break
                text, _, body = line[1:].partition(b"\t")
                head = json.loads(text)
                if "answers" in head:
                    self._settle(head, json.loads(body))
                else:
                    on_request(head, json.loads(body))
        finally:
            self.is_closed = True
            self._fail_awaited()

    def close(self) -> None:
        with self._writing, suppress(OSError):
            self._writer.close()

    @staticmethod
    def _line(head: Head, body: object) -> bytes:
        return b"\x1e%b\t%b\n" % (_encode(head).encode(errors="replace"), _encode(body).encode())

    def _write(self, line: bytes) -> None:
        # If the other side has gone, `listen` sees that.
        with self._writing, suppress(OSError, ValueError):
            self._writer.write(line)
            self._writer.flush()

    def _settle(self, head: Head, body: object) -> None:
        future = self._awaited.pop(head["answers"], None)
        with suppress(InvalidStateError):
            if future and "error" in head:
                error = ToolError(head["error"]["message"], head["error"]["kind"])
                error.errors = head["error"].get("errors", ())
                future.set_exception(error)
            elif future:
                future.set_result(body)

    def _give_up(self, number: int) -> None:
        if self._awaited.pop(number, None):
            self._write(self._line({"cancels": number}, None))

    def _fail_awaited(self) -> None:
        failure = {"kind": "unavailable", "message": "tooldef ended before it answered. A call may have taken effect."}
        for number in list(self._awaited):
            self._settle({"answers": number, "error": failure}, None)


def wait(future: Future[Any]) -> Any:
    """Gives the request up if the wait is interrupted, as by Ctrl-C."""
    try:
        return future.result()
    finally:
        future.cancel()
