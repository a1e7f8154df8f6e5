"""The warm path: a running server answers for the command line, which then loads nothing."""
