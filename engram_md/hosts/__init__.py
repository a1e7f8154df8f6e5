"""Coding agents' hosts: wiring the store into them, their hooks, and checking the whole."""
