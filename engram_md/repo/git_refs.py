"""The git calls that concern refs, remotes and hooks rather than the work tree."""

from pathlib import Path

from engram_md.repo.git import Repository

# These commits say nothing of who made them, and need no identity to be configured.
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "engram-md"), ("EMAIL", "engram-md@localhost"))
}


def list_refs(repository: Repository, prefix: str) -> list[str]:
    return (repository.ask("for-each-ref", "--format=%(refname)", prefix) or "").split()


def write_ref(repository: Repository, ref: str, name: str, content: bytes) -> None:
    """Points `ref` at a commit of that one file. It has no parent, so the ref never grows."""
    blob = repository.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
    tree = repository.run("mktree", "-z", stdin=f"100644 blob {blob}\t{name}\0".encode())
    commit = repository.run(
        "commit-tree", "--no-gpg-sign", "-m", "Record use", tree.decode().strip(), env=_NOBODY
    )
    repository.run("update-ref", ref, commit.decode().strip())


def remotes(repository: Repository) -> list[str]:
    """With `origin` first."""
    return sorted((repository.ask("remote") or "").split(), key=lambda name: name != "origin")


def fetch_refs(repository: Repository, remote: str, prefix: str, seconds: float) -> None:
    repository.run(
        "fetch", "-q", "--no-tags", "--no-prune", "--no-recurse-submodules",
        "--no-write-fetch-head", "--", remote, f"+{prefix}*:{prefix}*", timeout=seconds,
    )  # fmt: skip


def push_ref(repository: Repository, remote: str, ref: str, seconds: float) -> None:
    """Runs no pre-push hook, so a hook may call this."""
    repository.run(
        "push", "-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--",
        remote, f"+{ref}:{ref}", timeout=seconds,
    )  # fmt: skip


def merge_base(repository: Repository, one: str, other: str) -> str | None:
    return repository.ask("merge-base", one, other)


def hooks_folder(repository: Repository) -> Path | None:
    """None when `core.hooksPath` names one folder for all of the user's repositories."""
    named = repository.ask("config", "--path", "core.hooksPath")
    if not named:
        return repository.common_dir / "hooks"
    is_shared = Path(named).is_absolute() and not local_setting(repository, "core.hooksPath")
    return None if is_shared else repository.root / named


def local_setting(repository: Repository, name: str) -> str | None:
    return repository.ask("config", "--local", name)


def set_local_setting(repository: Repository, name: str, value: str) -> None:
    repository.run("config", "--local", name, value)
