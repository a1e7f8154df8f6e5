"""The source code that memories are anchored to."""
