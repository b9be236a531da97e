"""The values in Hive-style folder names, `column=value/`."""

import datetime as dt
import re
import struct
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import unquote

from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.to_python import to_values
from parquetx.arrow.casts import NANOSECONDS
from parquetx.arrow.from_values import from_values
from parquetx.arrow.type_text import UNITS, extension_name, format_type
from parquetx.errors import SchemaError
from parquetx.read.discovery import ListedFile
from parquetx.storage.location import display_name

NULL = "__HIVE_DEFAULT_PARTITION__"

_STRINGS = ("u", "U", "vu")
_BINARIES = ("z", "Z", "vz", "w:")
# The only texts that values of these types print as.
_INFERRED = {
    "l": r"0|-?[1-9][0-9]{0,18}",
    "tdD": r"(?!0000)[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "b": r"true|false",
}
# Outside the years 1 to 9999, which are all that `datetime` holds.
_FAR_DATE = r"(-\d{1,6}|0000|\+?\d{5,6})-\d\d-\d\d([T ][\d:.]{8,15})?"
_DURATION = r"(?:(-?\d+) days?,? )?([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d{1,9}))?"


def partition_values(
    files: Sequence[ListedFile], types: Mapping[str, ArrowField]
) -> tuple[tuple[ArrowField, ...], list[tuple[object, ...]]]:
    """The partition columns, outermost first, and each file's values.

    A column that `types` does not name gets a type that loses nothing of its folders' names.
    """
    paths = {file.folders: file.path for file in files}
    texts = {folders: dict(filter(None, map(_split, folders))) for folders in paths}
    fields, columns = [], []
    for name in dict.fromkeys(name for pairs in texts.values() for name in pairs):
        places = {pairs.get(name, NULL): folders for folders, pairs in texts.items()}
        places.pop(NULL, None)
        field = types[name].replace(name=name) if name in types else _infer(name, places)
        values: dict[str, object] = {NULL: None}
        for text, folders in places.items():
            try:
                values[text] = parse_value(text, field)
            except SchemaError as error:
                error.locate(file=display_name(paths[folders]).rpartition("/")[0])
                raise
        column = [values[pairs.get(name, NULL)] for pairs in texts.values()]
        has_nulls = any(value is None for value in column)
        fields.append(field.replace(nullable=field.nullable or has_nulls))
        columns.append(column)
    rows = {folders: tuple(column[row] for column in columns) for row, folders in enumerate(texts)}
    return tuple(fields), [rows[file.folders] for file in files]


def parse_value(text: str, field: ArrowField) -> object:
    """The value that `to_pylist` would give for `text`, which is no longer percent-encoded.

    Where they are no values of the type, "" and DuckDB's "NULL" are null.
    """
    plain = (field.dictionary or field).replace(name=field.name)
    if text in ("", "NULL") and not plain.format.startswith(_STRINGS + _BINARIES):
        return None
    try:
        return to_values(from_values(field.name, [_parse(text, plain)], plain))[0]
    except (ValueError, ArithmeticError, SchemaError):
        raise SchemaError(
            f"the partition value {text!r} does not fit the type {format_type(plain)}",
            column=field.name,
        ) from None


def keys_in(folders: Sequence[str]) -> set[str]:
    return {pair[0] for pair in map(_split, folders) if pair}


def _split(folder: str) -> tuple[str, str] | None:
    name, equals, text = folder.partition("=")
    return (unquote(name), unquote(text, errors="surrogateescape")) if name and equals else None


def _infer(name: str, texts: Collection[str]) -> ArrowField:
    for format, pattern in _INFERRED.items():
        if texts and all(map(re.compile(pattern).fullmatch, texts)):
            field = ArrowField(name, format)
            try:
                from_values(name, [_parse(text, field) for text in texts], field)
            except (ValueError, SchemaError):  # February 30, or too large
                break
            return field
    is_binary = re.search("[\udc80-\udcff]", "".join(texts))  # bytes that are not UTF-8
    return ArrowField(name, "z" if is_binary else "u")


def _parse(text: str, field: ArrowField) -> object:
    format = field.format
    if format in _STRINGS:
        return text
    if extension_name(field) == "arrow.uuid" and len(text) == 36:
        return bytes.fromhex(text.replace("-", ""))
    if format.startswith(_BINARIES):
        return text.encode(errors="surrogateescape")
    if "_" in text or not text.isascii():  # Python's parsers take "1_0", and digits of any script
        raise ValueError
    if format == "b" or (extension_name(field) == "arrow.bool8" and text.isalpha()):
        return bool(("false", "true").index(text.lower()))
    if format in ("e", "f", "g"):
        code = format.replace("g", "d")
        return struct.unpack(f"<{code}", struct.pack(f"<{code}", float(text)))[0]
    if format.startswith("d:"):
        from decimal import Decimal

        return Decimal(text)
    if format.startswith(("td", "ts")) and re.fullmatch(_FAR_DATE, text):
        import numpy

        return numpy.datetime64(text)
    if format.startswith("td"):
        return dt.date.fromisoformat(text)
    if format.startswith("ts"):
        return _timestamp(text, field)
    return _duration(text, field) if format.startswith(("tt", "tD")) else int(text)


def _timestamp(text: str, field: ArrowField) -> object:
    moment = dt.datetime.fromisoformat(text)
    if moment.tzinfo is None and field.format[4:]:  # a time on the clocks of the type's zone
        epoch = to_values(from_values(field.name, [dt.datetime(1970, 1, 1, tzinfo=dt.UTC)], field))
        moment = moment.replace(tzinfo=epoch[0].tzinfo)
    digits = re.search(r"[.,]\d{6}(\d+)", text)
    if not digits or not int(digits[1]):
        return moment
    if len(digits[1]) > 3 or (moment.tzinfo and not field.format[4:]):
        raise ValueError
    import numpy

    since_epoch = moment - dt.datetime(1970, 1, 1, tzinfo=moment.tzinfo and dt.UTC)
    micros = since_epoch // dt.timedelta.resolution
    return numpy.datetime64(micros * 1000 + int(digits[1].ljust(3, "0")), "ns")


def _duration(text: str, field: ArrowField) -> object:
    """A time of day too. It is a clock's reading, after any days, or a count of some unit."""
    import numpy

    unit, tick = UNITS[field.format[2]], NANOSECONDS[field.format[2]]
    if match := re.fullmatch(_DURATION, text):
        days, sign, hours, minutes, seconds, fraction = match.groups("")
        clock = (int(hours) * 60 + int(minutes)) * 60 + int(seconds)
        nanos = int(f"{sign}{clock}{fraction:0<9}") + int(days or 0) * 86_400 * 10**9
    elif text.endswith(" nanoseconds"):  # as NumPy prints it
        nanos = int(text.removesuffix(" nanoseconds"))
    else:
        nanos = int(text) * tick
    count, rest = divmod(nanos, tick)
    if rest:
        raise ValueError
    return numpy.timedelta64(count, unit)  # type: ignore[call-overload]
