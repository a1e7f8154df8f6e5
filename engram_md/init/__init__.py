"""This is `init`, with the push hook and the workflows that it can add."""
