"""The official Python client pays from alice, through bob, to carol.

Usage: HAWSER_HOME=EMPTY_FOLDER python two_hop_payment.py HAWSER TOOL_NAME...
"""

import asyncio
import hashlib
import json
import os
import sys
from typing import Any

from bolt11.decode import decode
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, TextContent

REVISION = "2026-07-28"
CAPACITY = 1_000_000
AMOUNT = 250_000
FEE = 1
BLOCKS = 500
TIMEOUT_SECONDS = 60


def body(result: CallToolResult) -> dict[str, Any]:
    (block,) = result.content
    assert isinstance(block, TextContent), block
    parsed: dict[str, Any] = json.loads(block.text)
    return parsed


async def call(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, f"{tool} failed: {body(result)}"
    assert result.structured_content == body(result), result
    return body(result)


async def build_network(client: Client) -> int:
    """Return the id of a network with channels from alice to bob and from bob to carol."""
    nodes = [{"implementation": "ldk", "count": 3}, {"implementation": "bitcoind"}]
    created = await call(client, "create_network", name="interop", nodes=nodes)
    network: int = created["network"]["id"]
    await call(client, "start_network", networkId=network)
    for opener, peer in [("alice", "bob"), ("bob", "carol")]:
        await call(
            client, "open_channel", networkId=network, fromNode=opener, toNode=peer, sats=CAPACITY
        )
    return network


async def pay(client: Client, network: int) -> str:
    """Return the invoice that was paid."""
    asked = await call(client, "create_invoice", networkId=network, nodeName="carol", amount=AMOUNT)
    invoice: str = asked["invoice"]
    paid = await call(client, "pay_invoice", networkId=network, fromNode="alice", invoice=invoice)
    digest = hashlib.sha256(bytes.fromhex(paid["preimage"])).hexdigest()
    assert digest == decode(invoice).payment_hash, paid
    return invoice


async def check_repeat_is_refused(client: Client, network: int, invoice: str) -> None:
    arguments = {"networkId": network, "fromNode": "alice", "invoice": invoice}
    result = await client.call_tool("pay_invoice", arguments)
    assert result.is_error and result.structured_content is None, result
    error = body(result)["error"]
    assert error["code"] == "INVALID_STATE" and error["is_retryable"] is False, error
    assert error["details"]["reason"] == "already_paid", error
    assert error["message"] and error["recovery_hint"], error


async def check_balances(client: Client, network: int) -> None:
    expected = {
        "alice": [CAPACITY - AMOUNT - FEE],
        "bob": [AMOUNT + FEE, CAPACITY - AMOUNT],
        "carol": [AMOUNT],
    }
    for node, balances in expected.items():
        listed = await call(client, "list_channels", networkId=network, nodeName=node)
        assert [int(channel["localBalance"]) for channel in listed["channels"]] == balances, listed


async def check_progress(client: Client, network: int) -> None:
    reports: list[tuple[float, float | None]] = []

    async def record(progress: float, total: float | None, message: str | None) -> None:
        reports.append((progress, total))

    arguments = {"networkId": network, "blocks": BLOCKS}
    result = await client.call_tool("mine_blocks", arguments, progress_callback=record)
    assert not result.is_error, result
    assert reports, "no progress was reported"
    assert reports == sorted(set(reports)), reports
    assert all(0 < progress <= BLOCKS and total == BLOCKS for progress, total in reports), reports


async def main(command: str, tool_names: list[str]) -> None:
    variables = {"HAWSER_HOME": os.environ["HAWSER_HOME"]}
    server = StdioServerParameters(command=command, args=["serve", "lab"], env=variables)
    async with Client(server, read_timeout_seconds=TIMEOUT_SECONDS) as client:
        revision = client.protocol_version
        assert revision == REVISION, revision
        listed = [tool.name for tool in (await client.list_tools()).tools]
        assert listed == tool_names, listed
        network = await build_network(client)
        await check_repeat_is_refused(client, network, await pay(client, network))
        await check_balances(client, network)
        await check_progress(client, network)
        print(f"Negotiated {revision}, listed {len(listed)} tools, paid over two hops.")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
