"""Hawser's binary, and a fresh Lightning network for each test."""

from ._server import ToolError
from ._testing import Lab, Network, NodeSettings

__all__ = ["Lab", "Network", "NodeSettings", "ToolError"]
