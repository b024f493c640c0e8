"""Run the tools of a tooldef definition file, with handlers written in Python."""

from ._context import Context, Credentials
from ._errors import ToolError
from ._handlers import BaseHandlers, Handler
from ._tools import Approver, AsyncTools, Provider, Tools

__all__ = ["Approver", "AsyncTools", "BaseHandlers", "Context", "Credentials", "Handler", "Provider", "ToolError", "Tools"]
