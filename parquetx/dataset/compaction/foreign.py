"""Folders that read like any dataset, but whose owner relies on the names of their files."""

import contextlib
import re
from collections.abc import Sequence
from typing import NoReturn

from parquetx.dataset.compaction.plan import OldFile
from parquetx.errors import UnsupportedError
from parquetx.storage.location import display_name
from parquetx.storage.store import Store
from parquetx.storage.tree import enclosing_roots, join

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAMES = re.compile(rf"(?P<ducklake>ducklake-){_UUID}|part-(?:r-)?\d+-.*{_UUID}.*_\d{{5}}\.")
_STREAM_LOG = "_spark_metadata"


def refuse_foreign(store: Store, root: str, files: Sequence[OldFile]) -> None:
    def refuse(reason: str, path: str) -> NoReturn:
        name = display_name(path, store.filesystem)
        raise UnsupportedError(reason, hint="compact it with its own library", file=name)

    def has_log(folder: str) -> bool:
        with contextlib.suppress(PermissionError):
            return store.is_folder(join(folder, _STREAM_LOG))
        return False

    for file in files:
        if found := _NAMES.match(file.name):
            refuse(
                "this is a DuckLake table, whose catalog lists its files"
                if found["ducklake"]
                else "this is a bucketed table, whose rows Spark finds by the names of its files",
                file.listed.path,
            )
    # A stream's log is in the folder above its partitions.
    inner = {re.sub(r"(?:^|/)[^/]*=.*", "", folder) for folder in {file.folder for file in files}}
    top = store.tree().canonical(root)
    folders = sorted({top, *enclosing_roots(top), *(join(top, each) for each in inner if each)})
    for folder, is_found in zip(folders, store.map(has_log, folders), strict=True):
        if is_found:
            refuse(f"Spark reads only those files of a stream that {_STREAM_LOG} lists", folder)
