"""Finding memories and fitting them to a budget."""
