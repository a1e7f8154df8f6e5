"""Parses, validates and patches one memory, with no I/O."""
