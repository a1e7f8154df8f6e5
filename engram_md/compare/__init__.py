"""Compares texts: whether two say the same, and how a new one bears on a memory."""
