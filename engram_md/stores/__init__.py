"""The stores that a caller has open, and the frozen view of them that each read is given."""
