"""This module serves the tools over MCP, with the manual's reference pages as resources."""

from __future__ import annotations

import asyncio
from typing import Any

from hwfront.apps.assistant.tools import INSTRUCTIONS, TOOLS, Workbench, shortened
from hwfront.core.control import OPERATOR, Operator
from hwfront.inputs import files
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data
from hwfront.version import __version__

SERVED = {name: tool for name, tool in TOOLS.items() if name != "ask_user"}
"""The tool `ask_user` is left out, since a client has its own conversation with the user."""


def mcp(*, time_limit: float | str | None = None) -> None:
    """Serve the tools on standard input and output, until the client closes them.

    They read no file outside the current folder. Each search stops at `time_limit`, by default a minute.
    """
    try:
        from mcp import types
        from mcp.server import MCPServer
        from mcp.server.mcpserver.exceptions import ToolError
        from mcp.server.mcpserver.resources import TextResource
    except ImportError:
        raise InputError("the MCP server needs the mcp package, 2 or later: pip install 'hwfront[mcp]'") from None

    bench, one_at_a_time = Workbench(time_limit=time_limit), asyncio.Lock()

    class Server(MCPServer[Any]):
        async def list_tools(self) -> list[types.Tool]:
            hints = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
            return [
                types.Tool(name=name, description=tool.description, input_schema=tool.schema, annotations=hints)
                for name, tool in SERVED.items()
            ]

        async def call_tool(self, name: str, arguments: Data, context: object = None) -> types.CallToolResult:
            if name not in SERVED:
                raise ToolError(f"there is no such tool; use {', '.join(SERVED)}")
            async with one_at_a_time:
                OPERATOR.set(operator := Operator(lambda _doing, _done: None))
                try:
                    text = await asyncio.to_thread(bench.call, name, arguments)
                except InputError as error:
                    raise ToolError(shortened(str(error))) from None
                finally:
                    operator.interrupted = True  # stops the search of a call that was cancelled
            return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    server = Server("hwfront", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for name, path in files.shipped("docs/reference", "*.md").items():
        text = path.read_text("utf-8")
        title = text.partition("\n")[0].lstrip("# ")
        server.add_resource(
            TextResource(
                uri=f"hwfront://reference/{name}", name=name, title=title, mime_type="text/markdown", text=text
            )
        )
    server.run("stdio")
