"""Talks to the optional language model."""
