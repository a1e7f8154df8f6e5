"""This is the one way to write: a draft becomes a plan, and `submit` sees it through."""
