"""Review of memory: what is wrong in the files, and what a branch has changed."""
