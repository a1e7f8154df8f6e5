"""What each page of the board shows, as JSON. Nothing here writes, or counts as use."""
