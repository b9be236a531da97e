"""Shows a function's typed keywords in `help()`, and suggests one for a name that is unknown."""

import sys
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, TypeVar, cast, get_args

Function = TypeVar("Function", bound=Callable[..., Any])

_IN_ONE_LINE = 4  # names in a docstring
# The names in pyarrow, pandas and polars, and ours for the same thing.
_OUR_NAMES = {
    "partition_cols": ("partition_by",),
    "partitioning": ("partition_by",),
    "existing_data_behavior": ("mode",),
    "max_rows_per_group": ("max_row_group_length",),
    "statistics": ("write_statistics",),
    "filter": ("filters",),
    "n_rows": ("limit",),
    "row_index_name": ("row_index",),
    "hive_partitioning": ("partitioning",),
    "coerce_int96_timestamp_unit": ("int96_unit",),
    "hive_schema": ("partitioning",),
    "max_rows_per_file": ("max_file_size",),
    "use_byte_stream_split": ("column_encoding",),
    "table": ("data",),
    "encryption_properties": ("encryption",),
    "decryption_properties": ("decryption",),
}
# Those that belong to another call.
_ELSEWHERE = {
    **dict.fromkeys(("partition_cols", "partition_by"), "write_dataset takes partition_by"),
    **dict.fromkeys(("columns", "filters", "limit", "offset"), "give it to a method that reads"),
    "dtype_backend": "give it to the table's to_pandas",
    "index": "to store no index, write frame.reset_index(drop=True)",
}
_LEAST_LIKENESS = 0.7  # difflib's default of 0.6 suggests unrelated options


class UnknownOptionError(TypeError):
    """`known` is replaced on the way out, by the keywords of the function that the user called."""

    def __init__(self, name: str, known: Collection[str]) -> None:
        super().__init__(name, tuple(known))
        self.name, self.known = name, known

    def __str__(self) -> str:
        from difflib import get_close_matches

        ours = [name for name in _OUR_NAMES.get(self.name, ()) if name in self.known]
        if not ours and self.name in _ELSEWHERE:
            return f"unknown option {self.name!r}: {_ELSEWHERE[self.name]}"
        if close := ours or get_close_matches(self.name, self.known, cutoff=_LEAST_LIKENESS):
            return f"unknown option {self.name!r}: did you mean {' or '.join(map(repr, close))}?"
        return f"unknown option {self.name!r}: the options are {', '.join(self.known)}"


def typed_keywords(function: Function) -> Function:
    """For a function whose last parameter is annotated as `Unpack` of a TypedDict."""
    *own, last = (name for name in function.__annotations__ if name != "return")
    options = list(get_args(function.__annotations__[last])[0].__annotations__)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except UnknownOptionError as error:
            if error.name in keywords:
                error.known = [name for name in (*own, *options) if name != error.name]
            raise

    names = sorted(options)
    lines = [", ".join(names[n : n + _IN_ONE_LINE]) for n in range(0, len(names), _IN_ONE_LINE)]
    # From Python 3.13 on, the compiler takes the indentation out of docstrings.
    depth = function.__qualname__.count(".") + 1 if sys.version_info < (3, 13) else 0
    margin = "\n" + "    " * depth
    listing = f"Other keywords:{margin}" + f",{margin}".join(f"    {line}" for line in lines)
    call.__doc__ = (
        f"{function.__doc__.rstrip()}\n{margin}{listing}" if function.__doc__ else listing
    )
    return cast("Function", call)
