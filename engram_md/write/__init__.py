"""These commands save and change memories."""
