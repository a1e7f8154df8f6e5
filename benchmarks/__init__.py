"""Measurements of quality and speed. docs/benchmarks.md gives the methods and the figures."""
