"""The options of reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from parquetx.format.to_arrow import BINARY_FORMATS, LIST_TYPES
from parquetx.options import check_choice, check_flag, check_integer, check_names


@dataclass(frozen=True, kw_only=True)
class ReaderProperties:
    """How to read. Every reading function takes these as `properties=` and as keywords."""

    use_threads: bool = True
    batch_size: int = 65_536
    """Rows in each table from `iter_batches`."""
    binary_type: Literal["binary", "large", "view"] | None = None
    """The layout of strings and bytes. By default, that in ARROW:schema, or else "binary"."""
    list_type: Literal["list", "large"] | None = None
    """The width of lists' offsets. By default, that in ARROW:schema, or else "list"."""
    arrow_extensions_enabled: bool = True
    """Mark JSON and UUID columns with Arrow's extension types, even if ARROW:schema does not."""
    read_dictionary: Sequence[str] = ()
    """String and binary columns to read as dictionary arrays."""
    int96_unit: Literal["s", "ms", "us", "ns"] = "us"
    page_checksum_verification: bool = False
    use_pandas_metadata: bool = False
    """Add the columns of a pandas index to those that `columns` names."""

    def __post_init__(self) -> None:
        check_flag("use_threads", self.use_threads)
        check_flag("page_checksum_verification", self.page_checksum_verification)
        check_flag("arrow_extensions_enabled", self.arrow_extensions_enabled)
        check_flag("use_pandas_metadata", self.use_pandas_metadata)
        if self.binary_type is not None:
            vars(self)["binary_type"] = check_choice(
                "binary_type", self.binary_type, BINARY_FORMATS
            )
        if self.list_type is not None:
            vars(self)["list_type"] = check_choice("list_type", self.list_type, LIST_TYPES)
        names = () if self.read_dictionary is None else self.read_dictionary
        vars(self).update(
            batch_size=check_integer("batch_size", self.batch_size),
            read_dictionary=check_names("read_dictionary", names),
            int96_unit=check_choice("int96_unit", self.int96_unit, ("s", "ms", "us", "ns")),
        )


DEFAULTS = ReaderProperties()
