"""The filesystem that has a table's data files."""

from parquetx.errors import UnsupportedError
from parquetx.integrations.delta.log import Log
from parquetx.storage.location import FileSystem, display_name, is_url, resolve


def locate_files(log: Log, given: FileSystem | None) -> tuple[FileSystem | None, list[str]]:
    """None for the local disk, and each file's path."""
    locations = log.locations
    if given is not None and (filesystem := resolve("", given)[0]) is not None:
        return filesystem, list(map(filesystem._strip_protocol, locations))
    if not any(map(is_url, locations)):
        return None, locations
    try:
        from deltalake.fs import DeltaStorageHandler
        from pyarrow.fs import PyFileSystem
    except ImportError:
        raise ImportError(
            "a remote Delta table needs filesystem=, or else pip install 'parquetx[pyarrow]'"
        ) from None
    root = f"{log.root}/"
    for location in locations:
        if not location.startswith(root):
            raise UnsupportedError(
                f"the data file {display_name(location)!r} is outside its table: give filesystem=",
                file=log.name,
            )
    paths = [location.removeprefix(root) for location in locations]
    sizes = dict(zip(paths, log.for_each_file("size_bytes"), strict=True))  # saves requests
    handler = DeltaStorageHandler(log.table.table_uri, log.storage_options, sizes)
    return resolve("", PyFileSystem(handler))[0], paths
