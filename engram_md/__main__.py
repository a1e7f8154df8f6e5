import os
import sys

# `python -m` imports from the current folder first, where a clone may have its own `click.py`.
if not sys.flags.safe_path and os.path.isdir(sys.path[0]) and os.path.samefile(sys.path[0], "."):
    del sys.path[0]

from engram_md.entry import main

main()
