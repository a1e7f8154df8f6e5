"""Keeps embeddings by content and model, so that no text is ever embedded twice."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engram_md.index.cards import DamagedError, seal, unseal
from engram_md.index.embedder import Embedder, Embedding, Floats
from engram_md.index.recent import Recent
from engram_md.repo.database import Cache

_SCHEMA = "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, value BLOB);"
_KEPT_IN_MEMORY = 4096  # 10 to 30 MB.
_BATCH = 256  # What an interrupt can lose, and what is held in memory.
_TOKENS_AT_ONCE = 128  # As floats, these stay in the processor's cache.


class StoredEmbedding(NamedTuple):
    vector: bytes
    """The vector is stored as 16-bit floats."""
    signs: bytes
    """This has one bit for each dimension of each token's vector."""


class Embeddings:
    def __init__(self, folder: Path, embedder_name: str) -> None:
        self._database = Cache(folder / f"embeddings-1-{embedder_name}.sqlite", _SCHEMA)
        self._recent: Recent[bytes, StoredEmbedding] = Recent(_KEPT_IN_MEMORY)

    def lacking(self, keys: Collection[bytes]) -> list[bytes]:
        known = {row[0] for row in self._select("key", list(keys))}
        return [key for key in keys if key not in known]

    def add(
        self,
        texts: Mapping[bytes, str],
        embedder: Embedder,
        advance: Callable[[int], None] = lambda done: None,
    ) -> int:
        """Embeds those of the texts, given by key, that are new. Returns how many were."""
        missing = self.lacking(texts)
        known = len(texts) - len(missing)
        if missing:
            advance(known)
        for start in range(0, len(missing), _BATCH):
            keys = missing[start : start + _BATCH]
            values = [_pack(found) for found in embedder.embed([texts[key] for key in keys])]
            rows = list(zip(keys, values, strict=True))
            self._database.keep({"REPLACE INTO embeddings VALUES (?, ?)": rows})
            advance(known + start + len(keys))
        return len(missing)

    def get(self, keys: Sequence[bytes]) -> list[StoredEmbedding]:
        found = {key: self._recent[key] for key in keys if key in self._recent}
        for key, value in self._select("key, value", [key for key in keys if key not in found]):
            found[key] = self._recent.keep(key, StoredEmbedding._make(unseal(value)))
        try:
            return [found[key] for key in keys]
        except KeyError:
            raise DamagedError("an embedding is missing") from None

    def discard(self) -> None:
        self._database.discard()
        self._recent.clear()

    def close(self) -> None:
        self._database.close()

    def _select(self, columns: str, keys: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
        rows = []
        for start in range(0, len(keys), _BATCH):
            batch = [*keys[start : start + _BATCH]]
            batch += batch[:1] * (-len(batch) % 32)  # So that few statements need preparing.
            marks = ",".join("?" * len(batch))
            query = f"SELECT {columns} FROM embeddings WHERE key IN ({marks})"
            rows += self._database.rows(query, batch)
        return rows


def vectors_of(stored: Sequence[StoredEmbedding]) -> Floats:
    halves = np.frombuffer(b"".join(item.vector for item in stored), np.float16)
    return halves.reshape(len(stored), -1).astype(np.float32)


def token_matches(stored: Sequence[StoredEmbedding], query_tokens: Floats) -> Floats:
    """Gives for each passage and query token the cosine with the passage's nearest token."""
    cosines, starts = token_cosines(stored, query_tokens)
    return np.maximum.reduceat(cosines, starts[:-1])


def token_cosines(
    stored: Sequence[StoredEmbedding], query_tokens: Floats
) -> tuple[Floats, list[int]]:
    """Gives a row for each token, and the rows where the passages start and the last ends."""
    width = query_tokens.shape[1]
    stride = -(-width // 8)
    packed = np.frombuffer(b"".join(item.signs for item in stored), np.uint8).reshape(-1, stride)
    products = np.empty((len(packed), len(query_tokens)), np.float32)
    columns = np.zeros((8 * stride, len(query_tokens)), np.float32)
    columns[:width] = query_tokens.T * (2 / width**0.5)
    for start in range(0, len(packed), _TOKENS_AT_ONCE):
        piece = slice(start, start + _TOKENS_AT_ONCE)
        bits = np.unpackbits(packed[piece], axis=1).astype(np.float32)
        np.matmul(bits, columns, out=products[piece])
    products -= columns.sum(axis=0) / 2  # A bit stands for -1 or 1.
    return products, [0, *accumulate(len(item.signs) // stride for item in stored)]


def _pack(embedding: Embedding) -> bytes:
    tokens = embedding.tokens
    signs = b"" if tokens is None else np.packbits(tokens > 0, axis=1).tobytes()
    return seal((embedding.vector.astype(np.float16).tobytes(), signs))
