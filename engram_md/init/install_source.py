"""Says where a CI runner can install engram-md from, judged by how this copy was installed.

No remote is asked, so a private repository cannot be told from a public one.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from engram_md.errors import GitError
from engram_md.memory.text import Json
from engram_md.repo.files import read_if_present
from engram_md.repo.git import Repository, find_repository
from engram_md.repo.past import open_past
from engram_md.secrets.mask import find_secrets

EXAMPLE = "git+https://HOST/OWNER/engram-md@TAG"
RULE = (
    f"a URL without credentials, such as {EXAMPLE}, or a path in the repository that starts "
    "with ./; a bare name is never installed"
)
_PACKAGE = Path(__file__).parents[1]
# Never a bare name: whoever registered that on a package index would run code in the workflow.
_SOURCE = re.compile(r"(?:engram-md ?@ ?)?(?:https|git\+https|git\+ssh)://\S+|\.|\./\S*")
_PATH = r"(?P<path>[\w.~%+/-]+?)/?"
_HTTPS = re.compile(rf"https://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/{_PATH}")
# A runner has no ssh key. These hosts are known to serve the same path over https.
_SSH = re.compile(
    r"(?:ssh://)?(?:[\w.-]+@)?(?P<host>github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)"
    rf"(?::22/|:/?|/){_PATH}"
)


@dataclass(frozen=True)
class InstallSource:
    url: str | None
    remark: str = ""
    """This says why there is no URL, or what is doubtful about it."""


def is_usable(source: str) -> bool:
    return bool(_SOURCE.fullmatch(source)) and "${{" not in source and not find_secrets(source)


def installed_source(project: Repository) -> InstallSource:
    """Reads this copy's origin in the installer's note (PEP 610), and pins it to a commit."""
    noted = _install_record()
    url, vcs, inner = noted.get("url", ""), noted.get("vcs_info", {}), noted.get("subdirectory", "")
    if url.startswith("file:") and "archive_info" not in noted:
        return _of_folder(_local_path(url) / inner, vcs.get("commit_id", "HEAD"), project)
    url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
    if is_usable(url := _within(url, inner)):
        needs_key = url.startswith("git+ssh:")  # The repository may be private, so it stays ssh.
        return InstallSource(url, f"a runner needs an ssh key to fetch {url}" if needs_key else "")
    return InstallSource(None, "this copy was not installed from a clone or an https URL")


def _install_record() -> Json:
    from importlib import metadata

    try:
        text = metadata.distribution("engram-md").read_text("direct_url.json")
        return dict(json.loads(text or "{}"))
    except (metadata.PackageNotFoundError, ValueError):
        return {}


def _local_path(url: str) -> Path:
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(url).path)).resolve()


def _of_folder(folder: Path, revision: str, project: Repository) -> InstallSource:
    try:
        if not folder.is_dir():
            found = InstallSource(None, "which is gone")
        elif clone := find_repository(folder):
            found = _of_clone(clone, clone.relative(folder), revision, clone == project)
        else:
            found = InstallSource(None, "which is not a git clone")
    except GitError:
        found = InstallSource(None, "which git cannot read")
    return InstallSource(
        found.url, found.remark and f"this copy came from {folder}, {found.remark}"
    )


def _of_clone(clone: Repository, inner: str, revision: str, is_the_project: bool) -> InstallSource:
    inner = "" if inner == "." else inner
    with open_past(clone) as past:
        commit, remotes = past.resolve(revision), past.remotes()
        files = past.files(commit, f"{inner}/engram_md/".lstrip("/"), bool) if commit else {}
    if not commit or not files:  # As when an archive was unpacked inside another repository.
        return InstallSource(None, "which is not a git clone of engram-md")
    if is_the_project and is_usable(path := f"./{inner}".rstrip("/")):
        return InstallSource(path)
    addresses = {name: url for name in remotes if (url := _https(clone, name))}
    if not addresses:
        return InstallSource(None, "which has no remote with an https address")
    address = next((url for name, url in addresses.items() if _has(clone, name, commit)), None)
    if not address:
        return InstallSource(None, f"whose commit {commit[:9]} is not known to be pushed")
    if not is_usable(url := _within(f"git+{address}@{commit}", inner)):
        return InstallSource(None, "whose address cannot be written in a workflow")
    # The installer notes no commit for a folder, and the clone may have been pulled or edited.
    is_same = all(_is_installed(path, content) for path, content in files.items())
    return InstallSource(
        url, "" if is_same else f"whose commit {commit[:9]} differs from this copy"
    )


def _has(clone: Repository, remote: str, commit: str) -> bool:
    """Says whether a remote had a commit at the last fetch or push."""
    return bool(clone.ask("for-each-ref", f"--contains={commit}", f"refs/remotes/{remote}/"))


def _https(clone: Repository, remote: str) -> str | None:
    """Gives a remote's https address, without any name, password or token that its URL holds."""
    # `insteadOf` may lead to a mirror of the user's own, or expand a short name.
    urls = clone.ask("config", f"remote.{remote}.url"), clone.ask("remote", "get-url", "--", remote)
    matches = (_HTTPS.fullmatch(url) or _SSH.fullmatch(url) for url in urls if url)
    return next((f"https://{found['host']}/{found['path']}" for found in matches if found), None)


def _within(url: str, folder: str) -> str:
    return f"{url}#subdirectory={folder}" if folder else url


def _is_installed(path: str, content: bytes) -> bool:
    installed = read_if_present(_PACKAGE / path)
    return installed is not None and installed.splitlines() == content.splitlines()
