"""The fixtures `hawser_network` and `hawser_lab`. pytest loads this once the wheel is installed."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from ._testing import Lab, Network

_SCENARIO = "hawser_scenario"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(_SCENARIO, "The scenario of hawser_network, relative to this file")


def pytest_configure(config: pytest.Config) -> None:
    meaning = "the scenario of hawser_network, relative to the test's file"
    config.addinivalue_line("markers", f"{_SCENARIO}(path): {meaning}")


@pytest.fixture(scope="session")
def hawser_lab() -> Iterator[Lab]:
    """This worker's own lab, in a temporary home."""
    with Lab() as lab:
        yield lab


@pytest.fixture
def hawser_network(request: pytest.FixtureRequest, hawser_lab: Lab) -> Iterator[Network]:
    """This test's own fork of a scenario's network, with its ports open."""
    with hawser_lab.fresh_network(_scenario_of(request)) as network:
        yield network


def _scenario_of(request: pytest.FixtureRequest) -> Path | None:
    """The file that the nearest marker names, or else the configuration."""
    if marker := request.node.get_closest_marker(_SCENARIO):
        paths = [*marker.args, *marker.kwargs.values()]
        if len(paths) != 1:
            pytest.fail(f"The marker {_SCENARIO} takes one path.", pytrace=False)
        return Path(request.path.parent, paths[0])
    config = request.config
    if configured := config.getini(_SCENARIO):
        return Path(config.inipath.parent if config.inipath else config.rootpath, configured)
    return None
