"""Lists and calls tools with the official Python SDK, and prints what it saw as JSON.

Usage: python client.py legacy|auto URL, or python client.py legacy|auto COMMAND...
"""

import asyncio
import json
import sys

from mcp import Client, MCPError, StdioServerParameters, stdio_client


async def main(mode: str, target: str, *args: str) -> None:
    is_url = target.startswith("http://")
    server = target if is_url else stdio_client(StdioServerParameters(command=target, args=list(args)))
    async with Client(server, mode=mode) as client:

        async def call(name: str, **arguments: str) -> object:
            try:
                result = await client.call_tool(name, arguments)
            except MCPError as error:
                return error.code
            return result.model_dump(mode="json", by_alias=True, exclude_none=True)

        seen = {
            "revision": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "valid": await call("shout", text="héllo"),
            "invalid": await call("shout"),
            "denied": await call("save", path="saved.txt", content="x"),
        }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
