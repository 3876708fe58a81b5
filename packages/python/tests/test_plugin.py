"""Run against the installed wheel by `cargo xtask interop fixtures`."""

import base64
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hawser import ToolError

pytest_plugins = ["pytester"]


def height(network):
    return network.call("get_blockchain_info")["blocks"]


def test_forks_have_the_same_keys_and_go_their_own_ways(hawser_lab, hawser_network):
    with hawser_lab.fresh_network() as other:
        other.call("mine_blocks", blocks=3)
        assert height(other) == height(hawser_network) + 3
        both = (other, hawser_network)
        assert len({it.call("get_node_info", nodeName="bob")["info"]["pubkey"] for it in both}) == 1
        assert len({it.node("bob")["grpc_address"] for it in both}) == 2


def test_a_nodes_settings_are_its_variables(hawser_network):
    certificate = Path(hawser_network.env["HAWSER_CAROL_TLS_CERT"]).read_bytes()
    assert base64.b64decode(hawser_network.node("carol")["tls_cert_base64"]) == certificate
    with pytest.raises(LookupError, match="no node dave, only alice, backend1, bob, carol"):
        hawser_network.node("dave")


def test_a_failure_has_the_tools_code_and_details(hawser_network):
    with pytest.raises(ToolError) as failure:
        hawser_network.call("send_keysend", fromNode="alice", toNode="bob", amount=900_000)
    assert failure.value.code == "INVALID_STATE"
    assert failure.value.details["reason"] == "not_enough_outbound"
    with pytest.raises(ToolError, match="mine_blocks"):
        hawser_network.call("mine_block")
    # The clean-up must not mind.
    hawser_network.call("delete_network")


def test_each_thread_gets_its_own_answers(hawser_network):
    def amount_of_new_invoice(amount):
        invoice = hawser_network.call("create_invoice", nodeName="bob", amount=amount)["invoice"]
        return int(invoice.removeprefix("lnbcrt").split("n")[0]) // 10

    amounts = [1, 2, 3, 4, 5, 6, 7, 8]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(amount_of_new_invoice, amounts)) == amounts


def test_a_marker_beats_the_configuration_and_a_failed_tests_network_is_removed(pytester):
    pytester.makeini("[pytest]\nhawser_scenario = usual network.yaml")
    (pytester.path / "usual network.yaml").write_text("version: 1\nnodes: [usual]")
    folder = pytester.mkdir("tests")
    (folder / "marked.yaml").write_text("version: 1\nnodes: [marked]")
    (folder / "test_inner.py").write_text("""
import os, pytest
seen = []

def test_fails(hawser_network):
    seen.append(hawser_network.node("usual")["tls_cert"])
    raise RuntimeError(f"exists: {os.path.exists(seen[0])}")

@pytest.mark.hawser_scenario("marked.yaml")
def test_passes(hawser_network):
    assert hawser_network.node("marked") and not os.path.exists(seen[0])

@pytest.mark.hawser_scenario("missing.yaml")
def test_cannot_start(hawser_network): ...
""")
    result = pytester.runpytest("--strict-markers")
    result.assert_outcomes(failed=1, passed=1, errors=1)
    result.stdout.fnmatch_lines(["*NOT_FOUND*missing.yaml*", "*RuntimeError: exists: True"])


def test_a_killed_process_leaves_no_home_and_no_open_port():
    script = """
import hawser, json, os, signal
with hawser.Lab() as lab, lab.fresh_network() as network:
    home, port = network.env["HAWSER_HOME"], network.env["HAWSER_ALICE_GRPC_PORT"]
    print(json.dumps([home, os.path.exists(home), port]), flush=True)
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
"""
    killed = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=False)
    home, existed, port = json.loads(killed.stdout)
    assert existed and killed.returncode != 0
    deadline = time.monotonic() + 60
    while Path(home).exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))
