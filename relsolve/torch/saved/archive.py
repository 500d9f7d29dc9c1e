"""Finding the program in a `.pt2` archive."""

from __future__ import annotations

import json
import re
import zlib
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from relsolve.errors import InputError
from relsolve.words import listed

MOST_UNPACKED = 512 << 20
SCHEMA = 8

_GRAPH = re.compile(r"(?:[^/]+/)?(?:models/(?P<model>[^/]+)|serialized_exported_program)\.json")


def read_document(source: Path | IO[bytes]) -> dict[str, Any]:
    """The JSON of the archive's graph. Its weights and its sample inputs are never opened."""
    try:
        with ZipFile(source) as archive:
            entry = _graph_entry(archive)
            if entry.file_size > MOST_UNPACKED:  # `read` stops at the size that the entry states
                raise InputError(f"its graph may unpack to at most {MOST_UNPACKED >> 20} MB")
            document: dict[str, Any] = json.loads(archive.read(entry))
        major, minor = document["schema_version"]["major"], document["schema_version"]["minor"]
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"not a whole .pt2 archive ({error})") from None
    if major != SCHEMA:
        raise InputError(f"it has version {major}.{minor} of torch's schema, and relsolve reads version {SCHEMA}")
    return document


def _graph_entry(archive: ZipFile) -> ZipInfo:
    entries = {found["model"]: each for each in archive.infolist() if (found := _GRAPH.fullmatch(each.filename))}
    if "model" in entries or len(entries) == 1:
        return entries.get("model") or entries.popitem()[1]
    if entries:
        raise InputError(f"it holds several programs ({listed(list(map(str, entries)))}), and none is named `model`")
    raise InputError("it holds no exported program; `torch.export.save` writes one, and `torch.save` doesn't")
