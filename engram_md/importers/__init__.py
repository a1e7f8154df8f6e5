"""Brings memories in from other stores, one module for each format, and writes them out."""
