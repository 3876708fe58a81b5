"""For pytest. The paywall runs as a process of its own."""

import json
import os
import subprocess
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from hawser import ToolError

pytestmark = pytest.mark.hawser_scenario("../network.yaml")


@pytest.fixture
def get(hawser_network):
    """Starts the paywall on this test's shop, and gives a function that asks for the article."""
    shop = hawser_network.node("shop")
    settings = {
        "LND_SOCKET": shop["grpc_address"],
        "LND_CERT": shop["tls_cert_base64"],
        "LND_MACAROON": shop["invoice_macaroon_hex"],
        "PORT": "0",
    }
    command = ["node", Path(__file__).parent.parent / "main.js"]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as paywall:
        address = urlsplit(paywall.stdout.readline().decode()).netloc

        def get(preimage=""):
            connection = HTTPConnection(address)
            connection.request("GET", "/", headers={"Authorization": f"Bearer {preimage}"})
            with connection.getresponse() as response:
                return response.status, json.load(response)

        yield get
        paywall.terminate()


def test_a_sale_gives_the_article_and_earns_its_price(hawser_network, get):
    status, body = get()
    assert status == 402
    paid = hawser_network.call("pay_invoice", fromNode="reader", invoice=body["invoice"])
    status, body = get(paid["preimage"])
    assert status == 200 and "rope" in body["article"]
    [channel] = hawser_network.call("list_channels", nodeName="shop")["channels"]
    assert channel["localBalance"] == "100"


def test_an_old_invoice_cannot_be_paid(hawser_network, get):
    _, body = get()
    hawser_network.call("advance_time", seconds=2 * 24 * 3600)
    with pytest.raises(ToolError) as failure:
        hawser_network.call("pay_invoice", fromNode="reader", invoice=body["invoice"])
    assert failure.value.details["reason"] == "expired"
