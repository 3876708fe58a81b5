"""The official Python client searches, follows progress and answers approvals over HTTP.

Usage: python http_client.py URL TOKEN HASHLOCK_TOKEN
"""

import asyncio
import json
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult, TextContent

ORDER = {"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"}

questions: list[str] = []
reports: list[float] = []


async def answer(context: object, params: ElicitRequestParams) -> ElicitResult:
    questions.append(params.message)
    if len(questions) == 1:
        return ElicitResult(action="decline")
    return ElicitResult(action="accept", content={"approve": True})


async def record(progress: float, total: float | None, message: str | None) -> None:
    reports.append(progress)


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    [block] = (await client.call_tool(tool, arguments, progress_callback=record)).content
    assert isinstance(block, TextContent), block
    body: dict[str, Any] = json.loads(block.text)
    return body


async def work(client: Client) -> None:
    assert client.protocol_version == "2026-07-28", client.protocol_version
    assert len((await client.list_tools()).tools) == 4
    found = (await call(client, "find_tools", {"query": "create a network"}))["tools"][0]
    creation = {"name": found["name"], "arguments": {"name": "http"}}
    network = {"networkId": (await call(client, found["call_with"], creation))["network"]["id"]}
    await call(client, "lab_start_network", network)
    await call(client, "lab_mine_blocks", {**network, "blocks": 500})
    assert reports, "no progress was reported"

    sale = {"name": "hashlock_create_rfq", "arguments": ORDER}
    assert (await call(client, "call_destructive", sale))["error"]["code"] == "APPROVAL_DENIED"
    assert (await call(client, "call_destructive", sale))["id"] == "rfq-1"
    assert all("2 ETH" in question for question in questions), questions
    print(f"Negotiated 2026-07-28, saw progress, answered {len(questions)} approvals.")


async def main(url: str, token: str, credential: str) -> None:
    headers = {"Authorization": f"Bearer {token}", "X-Hashlock-Token": credential}
    async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, elicitation_callback=answer) as client:
            await work(client)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
