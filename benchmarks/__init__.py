"""Speed, memory and traffic targets. `python -m benchmarks` measures them all."""

import sys
from pathlib import Path

# The scripted model and its loopback server are the tests' own.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
