"""Where the command starts."""


def main() -> None:
    from engram_md.cli import run

    run()
