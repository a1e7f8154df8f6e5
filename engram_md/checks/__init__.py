"""These commands check a store or a branch, and change nothing unless asked."""
