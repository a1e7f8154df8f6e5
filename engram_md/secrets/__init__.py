"""Finds secrets and private spans in text, and masks them."""
