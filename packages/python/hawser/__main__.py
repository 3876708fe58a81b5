"""The wheel's command, which hands over to its binary."""

import os
import signal
import subprocess
import sys

from ._program import PROGRAM


def main() -> None:
    command = [str(PROGRAM), *sys.argv[1:]]
    if sys.platform == "win32":
        # The console tells Hawser of Ctrl-C itself, and this process waits for it to finish.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    else:
        os.execv(PROGRAM, command)


if __name__ == "__main__":
    main()
