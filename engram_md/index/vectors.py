"""FAISS, as the way to find the passages nearest a query. Exact scores come later."""

import faiss
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]

# Parts of a unit vector rarely pass this many standard deviations. A fixed range needs no
# training, so a passage gets the same code in every segment.
_RANGE = 6.0


def build(vectors: Floats) -> bytes:
    """Bytes, because FAISS cannot open non-ASCII paths on Windows."""
    width = vectors.shape[1]
    index = faiss.IndexScalarQuantizer(
        width, faiss.ScalarQuantizer.QT_8bit_uniform, faiss.METRIC_INNER_PRODUCT
    )
    limit = min(_RANGE / width**0.5, 1)
    index.train(np.array([[-limit] * width, [limit] * width], np.float32))
    index.add(vectors)
    return bytes(faiss.serialize_index(index))


class Vectors:
    def __init__(self, data: bytes) -> None:
        self._index = faiss.deserialize_index(np.frombuffer(data, np.uint8))

    def nearest(self, query: Floats, allowed: NDArray[np.bool_], count: int) -> tuple[Rows, Floats]:
        # One query is one thread's work; waking the others costs more than they give.
        faiss.omp_set_num_threads(1)
        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(bitmap))
        parameters = None if allowed.all() else faiss.SearchParameters(sel=selector)
        scores, rows = self._index.search(query[None], count, params=parameters)
        found = rows[0] >= 0
        return rows[0][found], scores[0][found]
