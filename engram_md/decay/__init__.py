"""These commands age a store, and share the use that keeps memories alive."""
