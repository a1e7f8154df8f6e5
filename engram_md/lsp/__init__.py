"""The language server: the store in an editor."""
