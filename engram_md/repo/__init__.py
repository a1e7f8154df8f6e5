"""This package works on the disk: folders, settings, git, the journal and all writing."""
