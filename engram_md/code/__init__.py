"""Reads the source code that memories are anchored to."""
