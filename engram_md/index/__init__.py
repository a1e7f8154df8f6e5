"""Holds everything derived from the files. All of it can be deleted and rebuilt."""
