"""The wheel's binary."""

import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("bin") / ("hawser.exe" if sys.platform == "win32" else "hawser")
