"""Measurements of quality and speed. docs/benchmarks.md gives the methods and the figures."""

import sys

# `python -m` puts the checkout first. Measure the installed engram_md, as the commands run it.
sys.path.append(sys.path.pop(0))
