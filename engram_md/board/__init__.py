"""The board: a local, read-only web page on the store and the engine's decisions."""
