"""Finds the embedding model on disk, downloading it once if need be."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engram_md.errors import ModelError
from engram_md.index.cards import text_key
from engram_md.repo.files import replace_file
from engram_md.repo.settings import DEFAULT_MODEL, Settings
from engram_md.repo.state import user_folder

TOKENIZER = "tokenizer.json"
PINNED = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
"""The ranker's weights and floors were fitted on this commit of the model."""
_PROBE_SECONDS = 20
RETRY_SECONDS = 600
"""After a failed download, commands go straight to keywords for this long."""


class ModelFiles(NamedTuple):
    name: str
    network: Path
    tokenizer: Path
    cache: Path
    """This folder holds what is derived from the model's files."""


def find_model(settings: Settings, environ: Mapping[str, str]) -> ModelFiles | None:
    """Looks only at the disk, and without importing the hub client, which is slow to load."""
    folder = Path(settings.model).expanduser()
    # A relative name is never a folder: a cloned repository could supply one of that name.
    if folder.is_absolute():
        names = (settings.model_file, "onnx/model.onnx", "model.onnx")
        network = next((folder / name for name in names if (folder / name).is_file()), None)
        if not network or not (folder / TOKENIZER).is_file():
            raise ModelError(f"{folder} must hold {settings.model_file} and {TOKENIZER}")
        found = network.stat()
        return _files(f"{network}:{found.st_size}:{found.st_mtime_ns}", network, folder, environ)
    for folder in _snapshots(settings.model, environ):
        with suppress(OSError):
            if (folder / settings.model_file).is_file() and (folder / TOKENIZER).is_file():
                identity = f"{settings.model}:{folder.name}:{settings.model_file}"
                return _files(identity, folder / settings.model_file, folder, environ)
    return None


def _snapshots(model: str, environ: Mapping[str, str]) -> Iterator[Path]:
    """Yields the pinned commit, then whatever was fetched as `main`, which spares a second
    download.
    """
    name = "models--" + model.replace("/", "--")
    entries = [_own_cache(environ) / name, _hub_cache(environ) / name]
    if model in PINNED:
        yield from (entry / "snapshots" / PINNED[model] for entry in entries)
    for entry in entries:
        with suppress(OSError):
            yield entry / "snapshots" / (entry / "refs" / "main").read_text().strip()


def download_model(
    settings: Settings, environ: Mapping[str, str], warn: Callable[[str], None], insist: bool
) -> ModelFiles:
    cache = _own_cache(environ)
    failure = cache / f"failed-{text_key(settings.model + settings.model_file).hex()}"
    with suppress(OSError):
        if not insist and time.time() - failure.stat().st_mtime < RETRY_SECONDS:
            raise ModelError(failure.read_text("utf-8"))
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        raise ModelError(f"{settings.model} is not on this machine and HF_HUB_OFFLINE is set")
    warn(f"downloading the embedding model {settings.model}, once")
    revision = PINNED.get(settings.model)
    try:
        # Offline, this fails at once, where a download would retry for half a minute.
        url = hf_hub_url(settings.model, TOKENIZER, revision=revision)
        get_hf_file_metadata(url, timeout=_PROBE_SECONDS)
        for name in (TOKENIZER, settings.model_file):
            hf_hub_download(settings.model, name, revision=revision, cache_dir=cache)
        if files := find_model(settings, environ):
            return files
        reason = "files are missing"
    except Exception as error:  # The client raises its own, its HTTP library's and OSError.
        reason = re.split(r"\n|\. ", str(error).strip())[0] or type(error).__name__
    message = f"{settings.model} could not be downloaded ({reason}); retry with 'engram-md index'"
    with suppress(OSError):
        replace_file(failure, message.encode())
    raise ModelError(message)


def _files(identity: str, network: Path, folder: Path, environ: Mapping[str, str]) -> ModelFiles:
    return ModelFiles(
        text_key(identity).hex()[:16], network, folder / TOKENIZER, _own_cache(environ)
    )


def _own_cache(environ: Mapping[str, str]) -> Path:
    return user_folder("cache", environ) / "models"


def _hub_cache(environ: Mapping[str, str]) -> Path:
    """Gives the hub client's usual cache, where another program may have put the model already."""
    caches = environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = environ.get("HF_HOME") or f"{caches}/huggingface"
    return Path(environ.get("HF_HUB_CACHE") or f"{home}/hub").expanduser()
