"""Where a file goes. A path gets its new content all at once, or not at all."""

import contextlib
import errno
import io
import os
import stat
from typing import Any, Protocol, TypeAlias

from parquetx._core.io.files import CallbackSink, DescriptorSink, Sink
from parquetx.storage.access import Access
from parquetx.storage.location import (
    PATH_TYPES,
    FileSystem,
    StorageOptions,
    absolute,
    display_name,
    resolve,
    unwrapped,
)


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


TargetLike: TypeAlias = "str | os.PathLike[str] | Writable"

_DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


class Target(Protocol):
    name: str | None
    sink: Sink

    def publish(self) -> None: ...

    def discard(self) -> None:
        """Release everything. Never raises."""


def open_target(
    where: TargetLike,
    durable: bool,
    filesystem: FileSystem | None = None,
    storage_options: StorageOptions | None = None,
) -> Target:
    if isinstance(where, PATH_TYPES):
        filesystem, path = resolve(where, filesystem, storage_options)
        if filesystem is not None:
            filesystem, path = unwrapped(filesystem, path)
        return _PathTarget(path, durable) if filesystem is None else _RemoteTarget(filesystem, path)
    if filesystem is not None:
        raise TypeError(f"a filesystem needs a path, not {type(where).__name__}")
    if isinstance(where, io.TextIOBase):
        raise TypeError("the file is open in text mode: open it with 'wb'")
    if not hasattr(where, "write"):
        raise TypeError(
            f"cannot write to {type(where).__name__}: give a path or a binary file object"
        )
    return _ObjectTarget(where, durable)


class _ObjectTarget:
    """A file object, which stays open. It need not be seekable."""

    def __init__(self, file: Any, durable: bool) -> None:
        def write_all(data: bytes) -> None:
            written = file.write(data)
            # Only a raw file may take less than it is given.
            while isinstance(file, io.RawIOBase) and written != len(data):
                if not written:
                    raise BlockingIOError(errno.EAGAIN, "the file object takes no more bytes")
                data = data[written:]
                written = file.write(data)

        name = getattr(file, "name", None)
        self.name: str | None = name if isinstance(name, str) else None
        self.sink: Sink = CallbackSink(write_all)
        self._file = file
        self._durable = durable

    def publish(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()
        if self._durable and hasattr(self._file, "fileno"):
            with contextlib.suppress(io.UnsupportedOperation):
                _sync(self._file.fileno())

    def discard(self) -> None:
        pass


class _RemoteTarget:
    def __init__(self, filesystem: FileSystem, path: str) -> None:
        from parquetx.storage.stores import remote_store
        from parquetx.storage.upload import BackgroundUpload

        self._upload = BackgroundUpload(remote_store(filesystem).upload(path))
        self.name: str | None = display_name(path, filesystem)
        self.sink: Sink = CallbackSink(self._upload.write)

    def publish(self) -> None:
        self._upload.commit()

    def discard(self) -> None:
        self._upload.abort()


class _PathTarget:
    """Written under a hidden name in the same folder, and then renamed."""

    _descriptor: int | None = None
    _temporary: str | None = None
    _is_new = False  # whether it replaces no file

    def __init__(self, path: str, durable: bool) -> None:
        self.name: str | None = path
        self._durable = durable
        self._process = os.getpid()
        try:
            self._descriptor = self._open(path)
        except OSError as error:
            self.discard()
            raise OSError(error.errno, error.strerror, path) from None
        self.sink: Sink = DescriptorSink(self._descriptor, self._is_new)

    def _open(self, path: str) -> int:
        old = _status(path, follow_symlinks=False)
        is_link = old is not None and stat.S_ISLNK(old.st_mode)
        if is_link:
            old = _status(path, follow_symlinks=True)
        is_special = path.startswith(_DESCRIPTOR_PATHS) or (old and not stat.S_ISREG(old.st_mode))
        if is_special or path[-1:] in ("", "/"):
            return os.open(path, os.O_WRONLY | os.O_TRUNC)  # it cannot be replaced
        if old and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

        # Absolute, as the working directory may change; and a link keeps pointing to its file.
        self._final = os.path.realpath(path) if is_link else absolute(path)
        folder, _, name = self._final.rpartition("/")
        temporary = f"{folder}/.{name[:48]}.{os.urandom(6).hex()}.tmp"
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        self._descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        self._temporary, self._is_new = temporary, old is None
        if old:
            Access.of(old).give_to(self._descriptor)
        return self._descriptor

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def publish(self) -> None:
        if self._durable and self._descriptor is not None:
            _sync(self._descriptor)
        self._close()
        if self._temporary is None:
            return
        try:
            os.replace(self._temporary, self._final)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            self._copy_over_mount(self._temporary)
        self._temporary = None
        if self._durable:
            _sync_path(os.path.dirname(self._final))

    def _copy_over_mount(self, temporary: str) -> None:
        """A file that is a mount point, as in a container, can only be written in place."""
        import shutil

        shutil.copyfile(temporary, self._final)
        if self._durable:
            _sync_path(self._final)
        self.discard()

    def discard(self) -> None:
        if self._descriptor is not None:
            with contextlib.suppress(OSError):
                self._close()
        temporary, self._temporary = self._temporary, None
        if temporary and os.getpid() == self._process:  # a forked child does not own it
            with contextlib.suppress(OSError):
                os.unlink(temporary)

    __del__ = discard


def _status(path: str, follow_symlinks: bool) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow_symlinks)
    except FileNotFoundError:
        return None


def _sync(descriptor: int) -> None:
    if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode) and not stat.S_ISDIR(mode):
        return  # a pipe or a terminal has no disk
    os.fsync(descriptor)


def _sync_path(path: str) -> None:
    from parquetx.storage.stores import store_of

    store_of(None, durable=True).sync([path])
