"""Why a call failed."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal[
    "invalid", "not_found", "forbidden", "upstream", "timeout", "cancelled", "rate_limited", "unavailable", "internal"
]


class ToolError(Exception):
    """A failed call. A handler raises one to tell the caller something, and no traceback is logged."""

    def __init__(self, message: str, kind: Kind = "invalid", *, argument: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.kind: Kind = kind
        self.argument = argument
        """The argument that a handler blames."""
        self.errors: Sequence[dict[str, Any]] = ()
        """For a call that was refused, each fault with its `path`, `code` and `message`."""
