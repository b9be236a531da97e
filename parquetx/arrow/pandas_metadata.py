"""What pandas keeps in a schema's metadata. Its developer guide has the format.

Any tool may have written or copied it, so a part that is malformed counts as absent.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from parquetx._core.arrow.field import ArrowField
from parquetx.types.type_text import extension_name, format_type

DESCRIPTION = b"pandas"  # the index, the column labels and the dtypes
ATTRS = b"PANDAS_ATTRS"

Metadata = Mapping[bytes, bytes] | None
Entry = dict[str, Any]  # of one column

_INTEGERS = {code: f"int{8 << step}" for step, code in enumerate("csil")}
_NUMPY_TYPES = {
    **_INTEGERS,
    **{code.upper(): f"u{name}" for code, name in _INTEGERS.items()},
    "b": "bool",
    "e": "float16",
    "f": "float32",
    "g": "float64",
}
_STRING_TYPES = ("str", "string", "string[python]", "string[pyarrow]")
_ARROW_SUFFIX = "[pyarrow]"


def masked_type(numpy_type: str) -> str:
    """The dtype that holds nulls beside such numbers."""
    return "boolean" if numpy_type == "bool" else numpy_type.capitalize().replace("Uint", "UInt")


MASKED_TYPES = {code: masked_type(name) for code, name in _NUMPY_TYPES.items() if code != "e"}


class LabelRun(NamedTuple):
    """The labels that a named pandas RangeIndex gives some rows in a row: see `range_index`."""

    first_row: int
    labels: Any  # a range, or an array of integers


def may_have_named_range(metadata: Mapping[bytes, bytes] | None) -> bool:
    """Most descriptions by pandas show that they have none, without being parsed."""
    description = metadata.get(b"pandas", b"") if metadata else b""
    return b'"range"' in description and b'"kind": "range", "name": null' not in description


class NamedRange(NamedTuple):
    """A RangeIndex with a name. pandas stores no column for it, but it is data all the same."""

    name: Any
    labels: range

    def level(self) -> dict[str, Any]:
        """As an element of `index_columns`."""
        ends = {part: getattr(self.labels, part) for part in ("start", "stop", "step")}
        return {"kind": "range", "name": self.name, **ends}


def load(metadata: Metadata, key: bytes) -> dict[str, Any] | None:
    """The JSON object under this key."""
    if not metadata or key not in metadata:
        return None
    try:
        value = json.loads(metadata[key])
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def amended(metadata: Metadata, **parts: object) -> dict[bytes, bytes]:
    """With these parts of the description replaced, if there is one."""
    if not metadata or (description := load(metadata, DESCRIPTION)) is None:
        return dict(metadata or {})
    return {**metadata, DESCRIPTION: json.dumps(description | parts).encode()}


def levels_of(description: dict[str, Any] | None) -> list[Any]:
    """Each level of the index is the name of a column, or the description of a range."""
    levels = (description or {}).get("index_columns")
    return levels if isinstance(levels, list) else []


def index_columns(metadata: Metadata) -> list[str]:
    """The columns that hold the index. A range is described instead, and has none."""
    return [level for level in levels_of(load(metadata, DESCRIPTION)) if isinstance(level, str)]


def range_in(description: dict[str, Any] | None) -> NamedRange | None:
    match levels_of(description):
        case [{"name": name, "start": int(start), "stop": int(stop), "step": int(step)}]:
            if name is not None and step and max(map(abs, (start, stop, step))) < 2**63:
                return NamedRange(name, range(start, stop, step))
    return None


def named_range(metadata: Metadata, row_count: int) -> NamedRange | None:
    """That which labels these rows. Tools copy the metadata to tables that have other rows."""
    found = range_in(load(metadata, DESCRIPTION))
    if found and found.labels[row_count - 1 :] and not found.labels[row_count:]:
        return found
    return None


def joined_labels(ranges: Sequence[range]) -> range | None:
    """The range that has the labels of all these in turn, if there is one. None may be empty."""
    if len(ranges) == 1:
        return ranges[0]
    # A range of one label has any step.
    step = ranges[0].step if len(ranges[0]) > 1 else ranges[1][0] - ranges[0][0]
    if step and all(
        (len(later) == 1 or later.step == step) and earlier[-1] + step == later[0]
        for earlier, later in pairwise(ranges)
    ):
        return range(ranges[0][0], ranges[-1][-1] + step, step)
    return None


def joined_ranges(found: Sequence[NamedRange | None]) -> NamedRange | None:
    """The same for the indexes of several files, each of which must have one."""
    named = [each for each in found if each and found[0] and each.name == found[0].name]
    if not named or len(named) < len(found):
        return None
    whole = joined_labels([each.labels for each in named])
    return NamedRange(named[0].name, whole) if whole else None


def column_for_index(label: Any, taken: Collection[str]) -> str:
    """As pyarrow names it."""
    return "__index_level_0__" if str(label) in taken else str(label)


def entries_of(description: dict[str, Any] | None) -> dict[str, Entry]:
    """By the name of the column. Old versions of pyarrow stored only its label."""
    entries = (description or {}).get("columns")
    return {
        str(entry.get("field_name", entry.get("name"))): entry
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict)
    }


def without_text_dtypes(root: ArrowField, names: Collection[str]) -> ArrowField:
    """With these columns described as objects where they are described as text."""
    entries = entries_of(load(root.metadata, DESCRIPTION))
    texts = (*_STRING_TYPES, "large_string[pyarrow]", "string_view[pyarrow]")
    changed = {
        name: entries[name] | {"pandas_type": "object", "numpy_type": "object"}
        for name in names
        if name in entries and entries[name].get("numpy_type") in texts
    }
    if not changed:
        return root
    return root.replace(metadata=amended(root.metadata, columns=[*(entries | changed).values()]))


def with_dtypes(
    metadata: dict[bytes, bytes] | None,
    fields: Mapping[str, ArrowField],
    with_nulls: Collection[str],
) -> dict[bytes, bytes] | None:
    """With these columns described by their fields. Integers and booleans with nulls are masked."""
    entries = entries_of(load(metadata, DESCRIPTION))
    if not (names := entries.keys() & fields):
        return metadata
    for name in names:
        field, alike = fields[name].replace(name=name), [entries[name]]
        if name in with_nulls and field.format in MASKED_TYPES and field.type.kind != "float":
            alike.append({"numpy_type": MASKED_TYPES[field.format]})
        entries[name] = entry_for(field, alike)
    return amended(metadata, columns=[*entries.values()])


def is_arrow_dtype(entry: Entry) -> bool:
    name = str(entry.get("numpy_type"))
    return name.endswith(_ARROW_SUFFIX) and name not in _STRING_TYPES


def entry_for(field: ArrowField, entries: Sequence[Entry]) -> Entry:
    """An entry for this field's type, whose dtype is of the same kind as those of `entries`."""
    first, format = entries[0], field.format
    if extension_name(field):  # such as a period
        return first
    dtypes = [str(entry.get("numpy_type")) for entry in entries]
    kind = dtype = _NUMPY_TYPES.get(format, "object")
    details: dict[str, Any] | None = None
    if field.dictionary:
        kind, details = "categorical", {"num_categories": _most_categories(entries)}
        details["ordered"] = field.ordered
    elif field.type.kind == "string":
        kind, dtype = "unicode", next((d for d in dtypes if d in _STRING_TYPES), "object")
    elif field.type.kind in ("timestamp", "duration"):
        kind = "datetime" if field.type.kind == "timestamp" else "timedelta"
        dtype = f"{kind}64[{field.type.unit}]"
        if field.type.zone:
            kind, details = "datetimetz", {"timezone": field.type.zone}
    elif not set(MASKED_TYPES.values()).isdisjoint(dtypes):
        dtype = MASKED_TYPES.get(format, dtype)
    if any(map(is_arrow_dtype, entries)):
        dtype = format_type(field) + _ARROW_SUFFIX
    return {
        "name": first.get("name"),
        "field_name": field.name,
        "pandas_type": kind,
        "numpy_type": dtype,
        "metadata": details,
    }


def _most_categories(entries: Sequence[Entry]) -> int:
    details = (entry.get("metadata") for entry in entries)
    counts = (each.get("num_categories") for each in details if isinstance(each, dict))
    return max((count for count in counts if isinstance(count, int)), default=0)
