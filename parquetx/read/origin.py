"""Where an open file came from, so that a copy in another process can open it too."""

from binascii import crc32
from typing import NamedTuple

from parquetx._core.thrift.footer import Footer
from parquetx.storage.location import (
    PATH_TYPES,
    FileSystem,
    StorageOptions,
    absolute,
    is_url,
    path_text,
    resolve,
)


class Origin(NamedTuple):
    """A local path is absolute, so the working folder does not matter."""

    path: str
    filesystem: FileSystem | None = None
    storage_options: StorageOptions | None = None


def origin_of(
    source: object, filesystem: FileSystem | None, storage_options: StorageOptions | None
) -> Origin | None:
    if not isinstance(source, PATH_TYPES):
        return None
    path = path_text(source)
    if filesystem is None and is_url(path) and not path.startswith("file://"):
        return Origin(path, None, dict(storage_options or {}))
    remote, local_path = resolve(path, filesystem)
    return Origin(absolute(local_path)) if remote is None else Origin(path, filesystem)


def fingerprint(footer: Footer) -> tuple[int, int]:
    """Unlike a file's time or inode, it is the same for a copy on another machine."""
    return footer.data_end, crc32(bytes(footer))
