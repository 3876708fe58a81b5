"""The official Python client completes a paper swap, then answers approvals on a fake of /v1.

Usage: HAWSER_HOME=EMPTY_FOLDER HASHLOCK_V1_URL=FAKE python hashlock_swap.py HAWSER
"""

import asyncio
import hashlib
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client import ClientRequestContext
from mcp.types import ElicitRequestParams, ElicitResult

from two_hop_payment import REVISION, TIMEOUT_SECONDS, body, call

ORDER = {"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"}


class Person:
    """Gives `reply` to every question, and keeps the questions."""

    def __init__(self) -> None:
        self.questions: list[str] = []
        self.reply = ElicitResult(action="cancel")

    async def __call__(
        self, context: ClientRequestContext, params: ElicitRequestParams
    ) -> ElicitResult:
        self.questions.append(params.message)
        return self.reply


def connect(command: str, flags: list[str], person: Person) -> Client:
    variables = {name: os.environ[name] for name in ["HAWSER_HOME", "HASHLOCK_V1_URL"]}
    variables["HASHLOCK_API_KEY"] = "hk_live_interop"
    args = ["serve", "hashlock", *flags]
    server = StdioServerParameters(command=command, args=args, env=variables)
    return Client(server, elicitation_callback=person, read_timeout_seconds=TIMEOUT_SECONDS)


async def refusal(client: Client, tool: str, **arguments: object) -> str:
    """Return the code of the error that the call must end in."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    return str(body(result)["error"]["code"])


async def swap_on_paper(client: Client) -> None:
    handle = (await call(client, "swap_quote", **ORDER))["swap_handle"]
    swap = (await call(client, "swap_execute", swap_handle=handle, limit_price="3400"))["trade_id"]
    assert await refusal(client, "build_claim", id=swap) == "INVALID_STATE"
    for builder in ["build_fund", "build_claim"]:
        built = await call(client, builder, id=swap)
        await call(client, "broadcast_tx", chain="evm", signed=built["signed"])
    legs = (await client.call_tool("get_htlc", {"tradeId": swap})).structured_content["htlcs"]
    assert len(legs) == 2, legs
    for leg in legs:
        digest = hashlib.sha256(bytes.fromhex(leg["preimage"][2:])).hexdigest()
        assert (leg["status"], leg["venue"]) == ("WITHDRAWN", "paper"), leg
        assert leg["hashlock"] == f"0x{digest}", leg


async def answer_approvals(client: Client, person: Person) -> None:
    person.reply = ElicitResult(action="decline")
    assert await refusal(client, "create_rfq", **ORDER) == "APPROVAL_DENIED"
    assert (await call(client, "list_my_rfqs"))["rfqs"] == []

    person.reply = ElicitResult(action="accept", content={"approve": True})
    opened = await call(client, "create_rfq", **ORDER, client_request_id="interop")
    assert await call(client, "create_rfq", **ORDER, client_request_id="interop") == opened
    assert len((await call(client, "list_my_rfqs"))["rfqs"]) == 1
    assert len(person.questions) == 2, person.questions
    for question in person.questions:
        assert "You give: 2 ETH on ethereum (mainnet)" in question, question


async def main(command: str) -> None:
    person = Person()
    async with connect(command, ["--paper"], person) as client:
        await swap_on_paper(client)
        assert not person.questions, person.questions
    async with connect(command, [], person) as client:
        assert client.protocol_version == REVISION, client.protocol_version
        await answer_approvals(client, person)
    print("Completed a paper swap, declined a deal, and approved one that was sent once.")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
