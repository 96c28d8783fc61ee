"""Benchmarks: run `python -m bench`."""

import sys
from pathlib import Path

# The examples' readers prepare the data here too.
sys.path.append(str(Path(__file__).resolve().parent.parent / "examples"))
