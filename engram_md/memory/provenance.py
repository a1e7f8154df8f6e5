"""Names what an import records in a memory about its source."""

import hashlib
import json
from collections.abc import Mapping

ORIGIN = "imported_from"
"""This field says where a memory was in its source."""
DIGESTS = "import_digest"
"""This field tells a later import whether the source, the memory or both have changed."""
FILE = "imported_file"
"""This field has the source file's path from the top of the repository, if it is in there."""
SOURCE = "import_source"
"""By this field a later import or `lint` knows the source again."""
LEFT = "left_source"
"""This field says that an import retired the memory, so that an import may bring it back."""


def digest_of(values: Mapping[str, object], body: str) -> str:
    said = json.dumps([values, body.strip()], sort_keys=True)
    return hashlib.blake2b(said.encode(), digest_size=16).hexdigest()[:12]
