"""The disk: folders, settings, git, the journal, and the one function that writes."""
