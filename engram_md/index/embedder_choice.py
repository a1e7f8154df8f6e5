"""Chooses the embedder that the settings name."""

from collections.abc import Callable, Mapping
from importlib import import_module

from engram_md.errors import ModelError
from engram_md.index.embedder import Embedder, OnnxEmbedder
from engram_md.index.model_files import download_model, find_model
from engram_md.repo.settings import Settings


def embedder_settings(settings: Settings) -> object:
    """Gives a value that is equal for two sets of settings that choose the same embedder."""
    if settings.embed_url:
        return [value for name, value in vars(settings).items() if name.startswith("embed_")]
    return settings.model, settings.model_file


def choose_embedder(
    settings: Settings,
    environ: Mapping[str, str],
    warn: Callable[[str], None],
    insist: bool,
    spend: Callable[[Mapping[str, int]], None],
) -> Embedder | None:
    """Gives None for keywords only. `insist` tries a download again however lately one failed.

    `spend` is told of an endpoint's calls and tokens.
    """
    try:
        if settings.embed_url:
            from engram_md.index.remote_embedder import RemoteEmbedder

            return RemoteEmbedder(settings, spend)
        if settings.model == "none":
            return None
        files = find_model(settings, environ) or download_model(settings, environ, warn, insist)
        # Whoever wants an embedder wants FAISS and Whoosh next, and they are slow to import.
        return OnnxEmbedder(files, lambda: import_module("engram_md.index.segments"))
    except ModelError as error:
        warn(f"searching by keywords only: {error}")
        return None
