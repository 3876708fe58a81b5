"""A temporary lab, and the networks that tests get from it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self, TypedDict

from ._server import Server, ToolError

# `pass` is a keyword, so it cannot be declared in a class.
_Login = TypedDict("_Login", {"user": str, "pass": str}, total=False)


class NodeSettings(_Login, total=False):
    """What an app needs to reach one node. A node has only the keys that apply to it.

    A certificate or macaroon is given as its file's path, and as that file in hex and base64.
    """

    grpc_address: str
    grpc_port: str
    rest_url: str
    rest_port: str
    p2p_port: str
    nwc_port: str
    pubkey: str
    tls_cert: str
    tls_cert_hex: str
    tls_cert_base64: str
    admin_macaroon: str
    admin_macaroon_hex: str
    admin_macaroon_base64: str
    invoice_macaroon: str
    invoice_macaroon_hex: str
    invoice_macaroon_base64: str
    readonly_macaroon: str
    readonly_macaroon_hex: str
    readonly_macaroon_base64: str
    lndconnect_uri: str
    lndconnect_rest_uri: str
    nwc_url: str
    lightning_address: str
    rune: str
    rpc_port: str
    esplora_port: str
    electrum_port: str


class Network:
    """One test's network."""

    id: int
    env: Mapping[str, str]
    """The variables that `hawser lab env` gives, for an app that the test starts."""

    def __init__(self, server: Server, forked: Mapping[str, Any]) -> None:
        self.id = forked["id"]
        self.env = forked["env"]
        self._nodes: Mapping[str, NodeSettings] = forked["nodes"]
        self._server = server

    def node(self, name: str) -> NodeSettings:
        """One node's addresses and credentials."""
        if name not in self._nodes:
            raise LookupError(f"There is no node {name}, only {', '.join(self._nodes)}.")
        return self._nodes[name]

    def call(self, tool: str, /, **arguments: object) -> dict[str, Any]:
        """Calls a lab tool on this network, and gives its result. Raises `ToolError`."""
        return self._server.call(tool, {"networkId": self.id, **arguments})


class Lab:
    """A lab in a temporary home, which is removed at the end of a `with` block."""

    def __init__(self) -> None:
        self._server = Server()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    @contextmanager
    def fresh_network(self, scenario: str | os.PathLike[str] | None = None) -> Iterator[Network]:
        """Forks the scenario's network, opens its ports, and removes it afterwards.

        The scenario is built at its first use. The default is alice, bob and carol in a line.
        """
        path = None if scenario is None else os.path.abspath(scenario)
        network = Network(self._server, self._server.call("fresh_network", {"scenario": path}))
        try:
            yield network
        finally:
            try:
                network.call("delete_network")
            except ToolError as error:
                # The test may have deleted it.
                if error.code != "NOT_FOUND":
                    raise
