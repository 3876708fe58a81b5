"""The connection to `hawser lab fixtures`, which speaks MCP on its standard streams.

That server removes its temporary home when its input ends, so a process that is killed leaves
nothing behind.
"""

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import IO, Any, cast

from ._program import PROGRAM

_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
_EXITED = "Hawser's server has exited."


class ToolError(Exception):
    """A tool's failure."""

    code: str
    """Such as `NOT_FOUND` or `INVALID_STATE`."""
    details: Mapping[str, Any]
    """Such as a failed payment's `reason`."""

    def __init__(self, error: Mapping[str, Any]) -> None:
        super().__init__(error)
        self.code = error["code"]
        self.details = error.get("details", {})

    def __str__(self) -> str:
        error = self.args[0]
        return f"{self.code}: {error['message']} {error.get('recovery_hint', '')}".rstrip()


class Server:
    """One server process. Several threads may call it at once."""

    def __init__(self) -> None:
        # In a session of its own, so that a signal to the tests' process group leaves it to
        # clean up.
        self._process = subprocess.Popen(
            [PROGRAM, "lab", "fixtures"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[dict[str, Any]]] = {}
        self._last_id = 0
        self._has_exited = False
        self._reader = threading.Thread(target=self._read_answers, name="hawser", daemon=True)
        self._reader.start()

    def call(self, tool: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Calls a tool, and gives its result."""
        answer = self._send({"name": tool, "arguments": arguments, "_meta": _META}).result()
        if "error" in answer:
            raise ToolError({"code": "VALIDATION_ERROR", "message": answer["error"]["message"]})
        if answer["result"].get("isError"):
            raise ToolError(json.loads(answer["result"]["content"][0]["text"])["error"])
        return cast(dict[str, Any], answer["result"]["structuredContent"])

    def close(self) -> None:
        """Returns when the server has stopped its lab and removed its home."""
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        if sys.platform != "win32":
            # A forked child of this process may still hold the input open.
            self._process.terminate()
        self._process.wait()
        self._reader.join()

    def _send(self, params: Mapping[str, object]) -> Future[dict[str, Any]]:
        with self._lock:
            if self._has_exited:
                raise ConnectionError(_EXITED)
            self._last_id += 1
            request = {"jsonrpc": "2.0", "id": self._last_id, "method": "tools/call"}
            line = json.dumps({**request, "params": params}, allow_nan=False)
            answer = self._waiting[self._last_id] = Future()
            self._input.write(f"{line}\n".encode())
            self._input.flush()
            return answer

    def _read_answers(self) -> None:
        try:
            with cast(IO[bytes], self._process.stdout) as output:
                for line in output:
                    message = json.loads(line)
                    if answer := self._waiting.pop(message.get("id"), None):
                        answer.set_result(message)
        finally:
            with self._lock:
                self._has_exited = True
            for answer in self._waiting.values():
                answer.set_exception(ConnectionError(_EXITED))
