"""The opaque objects that hold the keys of `encryption_properties` and `decryption_properties`."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from parquetx.encryption.option import DecryptionLike, EncryptionLike
from parquetx.parquet.errors import UnsupportedError
from parquetx.parquet.fallback import is_opaque, why_opaque
from parquetx.parquet.stand_in import TakesPyarrows

Native = TypeVar("Native")


class _KeyProperties(Generic[Native], metaclass=TakesPyarrows):
    """No subclass of pyarrow's, which would take one for "no keys" and write plain data."""

    _native: Native
    _to_pyarrow: Callable[[], Any]  # for a call that falls through

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from parquetx.parquet.encryption")

    @classmethod
    def _of(cls, native: Native, to_pyarrow: Callable[[], Any]) -> Self:
        self = cls.__new__(cls)
        self._native, self._to_pyarrow = native, to_pyarrow
        return self

    @classmethod
    def _option(cls, argument: str, value: object) -> Native | None:
        """The native option for an argument of a call that does not fall through."""
        if value is None:
            return None
        if is_opaque(value):
            raise UnsupportedError(why_opaque(argument))
        if not isinstance(value, cls):
            raise TypeError(f"{argument} must be {cls.__name__}, not {type(value).__name__}")
        return value._native


class FileEncryptionProperties(_KeyProperties[EncryptionLike]):
    """From `CryptoFactory.file_encryption_properties` or `create_encryption_properties`."""


class FileDecryptionProperties(_KeyProperties[DecryptionLike]):
    """From `CryptoFactory.file_decryption_properties` or `create_decryption_properties`."""


def native_encryption(properties: object) -> EncryptionLike | None:
    return FileEncryptionProperties._option("encryption_properties", properties)


def native_decryption(properties: object) -> DecryptionLike | None:
    return FileDecryptionProperties._option("decryption_properties", properties)
