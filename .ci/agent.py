"""Drives `renym mcp` with the official client, in a copy of the example project."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


async def main() -> None:
    report = Path("shop/report.py")
    before = report.read_bytes()
    async with Client(StdioServerParameters(command="renym", args=["mcp"])) as client:

        async def call(tool: str, fails: bool = False, **arguments: object) -> Any:
            result = await client.call_tool(tool, arguments)
            assert result.is_error == fails, result
            return result.structured_content

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        writing = {
            name
            for name, tool in tools.items()
            if not (tool.annotations and tool.annotations.read_only_hint)
        }
        assert writing == {"apply", "undo"}, writing

        found = await call("find", text="cart.totl", kinds=["method"])
        target = found["items"][0]["target"]
        assert target == "shop.cart:Cart.total", found
        assert (await call("uses", target=target))["unsure"] == 1

        blocked = await call("rename", target=target, new="subtotal")
        assert blocked["status"] == "blocked", blocked
        refused = await call("apply", fails=True, plan=blocked["plan"])
        assert refused["refusal"]["code"] == "incomplete", refused
        sites = await call("show", plan=blocked["plan"], list="blocking")
        site = sites["items"][0]["site"]
        explained = await call("explain", target=target, site=site)
        assert explained["items"][0]["chains"], explained

        decided = await call("decide", plan=blocked["plan"], accept=[site])
        assert decided["status"] == "dry_run", decided
        assert report.read_bytes() == before
        applied = await call("apply", plan=decided["plan"])
        assert b"item.subtotal()" in report.read_bytes(), applied

        await call("undo", run=applied["run"])
        assert report.read_bytes() == before


asyncio.run(main())
