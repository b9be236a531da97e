"""What pandas keeps in a schema's metadata. Its developer guide has the format."""

import json
from collections.abc import Mapping
from typing import Any

from parquetx.errors import SchemaError

DESCRIPTION = b"pandas"  # the index, the column labels and the dtypes
ATTRS = b"PANDAS_ATTRS"

Metadata = Mapping[bytes, bytes] | None


def load(metadata: Metadata, key: bytes) -> dict[str, Any] | None:
    if not metadata or key not in metadata:
        return None
    try:
        value = json.loads(metadata[key])
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise SchemaError(f"the schema's metadata {key.decode()!r} is not a JSON object")
    return value


def index_columns(metadata: Metadata) -> list[str]:
    """The columns that hold the index. A range is described instead, and has none."""
    levels = (load(metadata, DESCRIPTION) or {}).get("index_columns") or []
    if not isinstance(levels, list):
        raise SchemaError("the index_columns in the schema's metadata 'pandas' are not a list")
    return [level for level in levels if isinstance(level, str)]


def amended(metadata: Metadata, **entries: object) -> Metadata:
    """With these entries of the description replaced, if there is one."""
    if not metadata or (description := load(metadata, DESCRIPTION)) is None:
        return metadata
    return {**metadata, DESCRIPTION: json.dumps(description | entries).encode()}
