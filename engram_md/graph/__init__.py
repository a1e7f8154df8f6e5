"""These commands are about entities and the edges between memories."""
