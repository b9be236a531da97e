"""Partitions' folders as Spark's own source names them.

It takes each escape for a character, not for a byte of UTF-8, and refuses a name without a value.
An overwrite must also find the folders that it has written.
"""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.write.hive import NULL, Group, named_groups
from parquetx.write.layout import Layout

# Spark's own list, and the bytes that are not UTF-8.
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\\[\]^{\udc80-\udcff]""")


class SparkLayout(Layout):
    def split(self, keys: ChunkedArray, fields: Sequence[ArrowField]) -> list[Group]:
        groups = super().split(keys, fields)
        partitions = ("".join(map(_folder, path.split("/")[:-1])) for path, _ in groups)
        return named_groups(partitions, (rows for _, rows in groups))


def _folder(ours: str) -> str:
    column, value = map(_respelled, ours.split("="))
    column = re.sub(r"^\.", "%2E", column)  # or the folder would be a hidden one
    return f"{column}={value or NULL}/"


def _respelled(ours: str) -> str:
    text = unquote(ours, errors="surrogateescape")
    return _ESCAPED.sub(lambda found: quote(found[0], safe="", errors="surrogateescape"), text)
