"""Chooses an Arrow type for Python values.

Where the values conflict, the first decides. The appender then names the row that does not fit.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport strspn

from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.python.nested_appenders cimport attribute_names
from parquetx._core.python.scalars cimport is_missing, is_numpy, is_wrapper, unwrapped

import sys
from collections.abc import Mapping

from operator import attrgetter

from parquetx._core.arrow.datatype import data_type
from parquetx._core.python.nested_appenders import row_as_dict
from parquetx.errors import SchemaError

cdef enum:
    MAX_DEPTH = 64  # also stops a list that holds itself
    DECIMAL128_DIGITS = 38
    DECIMAL256_DIGITS = 76

# What there is to learn from each value of a class, beyond the class itself.
cdef enum Detail:
    NOTHING
    MAGNITUDE
    NAN_OR_NUMBER
    DIGITS
    ZONE
    UNIT
    ITEMS
    ARRAY
    ENTRIES
    ATTRIBUTES

# What a change to the evidence may do to the type.
cdef enum Effect:
    NO_EFFECT
    EXTENDS  # it gets a part that earlier values lack
    CONVERTS  # earlier values get another type

cdef frozenset INTEGERS = frozenset("csilCSIL"), FLOATS = frozenset("efg")
cdef dict UUID_METADATA = {b"ARROW:extension:name": b"arrow.uuid", b"ARROW:extension:metadata": b""}


def infer_field(str name not None, values):
    cdef Evidence evidence = Evidence(name, 0)
    cdef int64_t row = 0
    try:
        for value in values:
            evidence.observe(value)
            row += 1
    except SchemaError as error:
        raise SchemaError(f"row {row}: {error.reason}", column=error.column) from None
    return evidence.conclude(name)


@cython.final
@cython.no_gc
cdef class RowEvidence:
    """What rows have shown of their columns' types. That of the last row can be taken back."""

    cdef object ignored
    cdef dict columns
    cdef list in_order  # the values of `columns`, whose names are mostly the next row's very keys
    cdef Py_ssize_t known  # how many there were before the last row
    cdef list changes  # made by the last row

    def __cinit__(self, ignored):
        """The values of the `ignored` columns are not looked at."""
        self.ignored, self.columns, self.in_order, self.changes = ignored, {}, [], []

    def observe(self, dict row not None):
        """Gives the columns that are new, or whose type may have changed.

        Each maps to whether earlier values might not fit the new type.
        """
        cdef Evidence column
        cdef Change change
        cdef Py_ssize_t position = 0
        cdef dict changed = {}
        for key, value in row.items():
            column = <Evidence>self.in_order[position] if position < self.known else None
            if column is None or column.key is not key:
                column = self.find(key, changed)
            position += 1
            if not column.is_ignored:
                column.observe(value)
        for change in self.changes:
            if change.effect != NO_EFFECT:
                name = change.evidence.column
                changed[name] = changed.get(name) or change.effect == CONVERTS
        return changed

    cdef Evidence find(self, key, dict changed):
        cdef Evidence column = self.columns.get(key)
        if column is None:
            if not isinstance(key, str):
                raise SchemaError(f"the key {key!r} is no str, so it cannot name a column")
            name = str.__str__(key)
            column = self.columns[name] = Evidence(name, 0)
            column.column, column.changes = name, self.changes
            column.is_ignored = name in self.ignored
            self.in_order.append(column)
            changed[name] = False
        column.key = key
        return column

    def keep(self):
        """The last row counts."""
        self.changes.clear()
        self.known = len(self.in_order)

    def undo(self):
        """The last row does not count."""
        while self.changes:
            (<Change>self.changes.pop()).undo()
        while len(self.in_order) > self.known:
            del self.columns[(<Evidence>self.in_order.pop()).column]

    def field(self, str name not None):
        cdef Evidence column = self.columns.get(name) or Evidence(name, 0)
        return column.conclude(name)

    def __dealloc__(self):
        if self.changes is not None:
            self.changes.clear()  # They refer to evidence, which refers to them.


@cython.final
@cython.no_gc
cdef class Change:
    """The state of some evidence before a value added to it."""

    cdef Evidence evidence
    cdef Effect effect
    cdef Py_ssize_t format_count
    cdef Py_ssize_t member_count
    cdef uint64_t magnitude
    cdef int64_t whole_digits
    cdef int64_t scale
    cdef Evidence items
    cdef Evidence keys

    def __cinit__(self, Evidence evidence, Effect effect):
        self.evidence, self.effect = evidence, effect
        self.format_count, self.member_count = len(evidence.formats), len(evidence.members)
        self.magnitude = evidence.magnitude
        self.whole_digits, self.scale = evidence.whole_digits, evidence.scale
        self.items, self.keys = evidence.items, evidence.keys

    cdef int undo(self) except -1:
        cdef Evidence evidence = self.evidence
        while len(evidence.formats) > self.format_count:
            evidence.formats.popitem()
        while len(evidence.members) > self.member_count:
            evidence.members.popitem()
        evidence.magnitude = self.magnitude
        evidence.whole_digits, evidence.scale = self.whole_digits, self.scale
        evidence.items, evidence.keys = self.items, self.keys
        evidence.last_type = None
        return 0


cdef bint is_instance(value, str module, str class_name) except -1:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))


@cython.final
@cython.no_gc
cdef class Evidence:
    """What the values of one field have shown so far."""

    cdef str path
    cdef int depth
    cdef dict formats  # an ordered set; "d" is any decimal, and "nan" a float that is NaN
    cdef object last_type
    cdef Detail detail
    cdef tuple attributes
    cdef object last_zone
    cdef uint64_t magnitude
    cdef int64_t whole_digits
    cdef int64_t scale
    cdef dict members
    cdef Evidence items  # of a list, or the values of a map
    cdef Evidence keys
    cdef object column  # the name of the one that this field is in
    cdef object key  # of a column: the object that named it last
    cdef bint is_ignored
    cdef list changes  # None if they cannot be taken back

    def __cinit__(self, str path, int depth):
        if depth > MAX_DEPTH:
            raise SchemaError(f"values are nested more than {MAX_DEPTH} deep", column=path)
        self.path = path
        self.depth = depth
        self.formats = {}
        self.members = {}

    cdef Evidence child(self, str name):
        cdef Evidence child = Evidence(f"{self.path}.{name}" if self.path else name, self.depth + 1)
        child.column, child.changes = self.column, self.changes
        return child

    cdef int will_change(self, Effect effect) except -1:
        if self.changes is not None:
            self.changes.append(Change(self, effect))
        return 0

    cdef int observe(self, value) except -1:
        if value is None:
            return 0
        if type(value) is not self.last_type:
            if is_wrapper(value):
                return self.observe(unwrapped(value))
            self.last_type = None  # in case the value has no type
            self.detail = self.classify(value)
            self.last_type = type(value)
        if self.detail == MAGNITUDE:
            self.observe_integer(value)
        elif self.detail == NAN_OR_NUMBER:
            if value == value:
                self.detail = self.note("g", NOTHING)
            else:
                self.note("nan", NOTHING)
        elif self.detail == DIGITS:
            self.observe_decimal(value)
        elif self.detail == ZONE:
            self.observe_datetime(value)
        elif self.detail == UNIT:
            self.observe_unit(value)
        elif self.detail == ARRAY and value.ndim == 1 and value.dtype.kind != "O":
            self.items.note_dtype(value.dtype)
        elif self.detail == ITEMS or (self.detail == ARRAY and value.ndim):
            for item in value:
                self.items.observe(item)
        elif self.detail == ENTRIES:
            self.observe_entries(<dict>value if type(value) is dict else dict(value))
        elif self.detail == ATTRIBUTES:
            self.observe_entries(row_as_dict(value))
        return 0

    cdef Detail classify(self, value) except *:
        if isinstance(value, bool):
            return self.note("b", NOTHING)
        if isinstance(value, int):
            return self.note("l", MAGNITUDE)
        if isinstance(value, float):
            return NOTHING if "g" in self.formats else NAN_OR_NUMBER
        if isinstance(value, str):
            return self.note("u", NOTHING)
        if isinstance(value, (bytes, bytearray, memoryview)):
            return self.note("z", NOTHING)
        if isinstance(value, (dict, Mapping)):
            return self.note("+s", ENTRIES)
        if isinstance(value, tuple) and type(value).__name__ == "MonthDayNano":  # ours or pyarrow's
            return self.note("tin", NOTHING)
        self.attributes = attribute_names(type(value))
        if self.attributes is not None:
            return self.note("+s", ATTRIBUTES)
        if is_numpy(value, "datetime64") or is_numpy(value, "timedelta64"):
            return UNIT
        if is_missing(value):
            return NOTHING
        if isinstance(value, (list, tuple, set, frozenset, range)) or is_numpy(value, "ndarray"):
            if self.items is None:
                self.will_change(EXTENDS)
                self.items = self.child("item")
            return self.note("+l", ARRAY if is_numpy(value, "ndarray") else ITEMS)
        if is_numpy(value, "generic"):
            self.note_dtype(value.dtype)
            return NOTHING
        if is_instance(value, "decimal", "Decimal"):
            return self.note("d", DIGITS)
        if is_instance(value, "datetime", "datetime"):
            self.last_zone = False  # neither a zone nor None
            return ZONE
        if is_instance(value, "datetime", "date"):
            return self.note("tdD", NOTHING)
        if is_instance(value, "datetime", "time"):
            return self.note("ttu", NOTHING)
        if is_instance(value, "datetime", "timedelta"):
            return self.note("tDu", UNIT if hasattr(value, "nanoseconds") else NOTHING)
        if is_instance(value, "uuid", "UUID"):
            return self.note("w:16", NOTHING)
        raise SchemaError(f"Parquet has no type for {type(value).__name__}", column=self.path)

    cdef Detail note(self, str format, Detail detail) except *:
        if format not in self.formats:
            self.will_change(CONVERTS if self.formats else EXTENDS)
            self.formats[format] = None
        return detail

    cdef int note_dtype(self, dtype) except -1:
        from parquetx._core.python.numpy_types import arrow_format
        try:
            return self.note(arrow_format(dtype), NOTHING)
        except ValueError as error:
            raise SchemaError(str(error), column=self.path) from None

    cdef int observe_integer(self, value) except -1:
        cdef int overflow
        cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
        cdef uint64_t magnitude = -<uint64_t>number if number < 0 else number
        if overflow:
            self.note("L" if overflow > 0 else "l", NOTHING)
            if value.bit_length() <= 256:
                self.note_digits(len(str(abs(value))), 0)
        elif magnitude > self.magnitude:
            self.will_change(CONVERTS if "d" in self.formats else NO_EFFECT)
            self.magnitude = magnitude
        return 0

    cdef int note_digits(self, int64_t whole, int64_t scale) except -1:
        if whole > self.whole_digits or scale > self.scale:
            self.will_change(CONVERTS)
            self.whole_digits, self.scale = max(self.whole_digits, whole), max(self.scale, scale)
        return 0

    cdef int observe_decimal(self, value) except -1:
        cdef str text = str(value)
        cdef Py_ssize_t size
        cdef const char* start = PyUnicode_AsUTF8AndSize(text, &size)
        cdef const char* digits = start + strspn(start, "-0")
        cdef int64_t whole = strspn(digits, "0123456789"), scale = 0
        cdef const char* end = digits + whole
        if end[0] == c".":
            scale = strspn(end + 1, "0123456789")
            end += 1 + scale
        if end != start + size:  # an exponent, or not a number
            if not value.is_finite():
                return 0
            whole, scale = value.adjusted() + 1 if value else 0, -value.as_tuple().exponent
        return self.note_digits(whole, scale)

    cdef int observe_datetime(self, value) except -1:
        zone = value.tzinfo
        cdef bint has_nanos = getattr(value, "nanosecond", 0) != 0
        if zone is not self.last_zone or has_nanos:
            self.last_zone = zone
            self.note(f"ts{'n' if has_nanos else 'u'}:{zone_name(value)}", NOTHING)
        return 0

    cdef int observe_unit(self, value) except -1:
        if not is_numpy(value, "generic"):
            return self.note("tDn" if value.nanoseconds else "tDu", NOTHING)  # from pandas
        return 0 if is_missing(value) else self.note_dtype(value.dtype)

    cdef int observe_entries(self, dict entries) except -1:
        """Keys that are text make a struct, and others a map."""
        for key, value in entries.items():
            member = self.members.get(key)
            if member is None and isinstance(key, str):
                self.will_change(EXTENDS)
                member = self.members[key] = self.child(str.__str__(key))
            elif member is None:
                if self.keys is None:
                    self.will_change(CONVERTS)
                    self.keys, self.items = self.child("key"), self.items or self.child("value")
                self.keys.observe(key)
                member = self.items
            (<Evidence>member).observe(value)
        return 0

    cdef ArrowField conclude(self, str name):
        # pandas leaves NaN for a missing value of any type, so other values decide before it.
        cdef list formats = [each for each in self.formats if each != "nan"]
        if "nan" in self.formats:
            formats.append("g")
        cdef str format = formats[0] if formats else "n"
        if format == "+l":
            return ArrowField(name, format, children=(self.items.conclude("item"),))
        if format == "+s" and self.keys is not None:
            pair = self.keys.conclude("key").replace(nullable=False), self.items.conclude("value")
            return ArrowField(name, "+m", children=(ArrowField("entries", "+s", False, pair),))
        if format == "+s":
            members = [
                (<Evidence>member).conclude(str.__str__(key))
                for key, member in self.members.items()
            ]
            return ArrowField(name, format, children=tuple(members))
        if format == "w:16":
            return ArrowField(name, format, metadata=UUID_METADATA)
        if format == "d" or (format in INTEGERS and "d" in self.formats):
            format = self.decimal_format()
        elif len(formats) > 1:
            format = widest_format(format, set(formats))
        return ArrowField(name, format)

    cdef str decimal_format(self):
        whole = max(self.whole_digits, len(str(self.magnitude)) if self.magnitude else 0)
        precision = min(max(whole + self.scale, 1), DECIMAL256_DIGITS)
        bits = ",256" if precision > DECIMAL128_DIGITS else ""
        return f"d:{precision},{min(self.scale, precision)}{bits}"


cdef str widest_format(str first, set formats):
    if first in INTEGERS or first in FLOATS:
        return "g" if formats & FLOATS else "L" if "L" in formats else "l"
    kind = data_type(first).kind
    if kind not in ("timestamp", "duration"):
        return first
    alike = [each for each in map(data_type, formats - {"d"}) if each.kind == kind]
    finest = min(alike, key=attrgetter("tick"))
    if kind == "duration":
        return finest.format
    # Among naive datetimes, it is those with a zone that do not fit.
    zone = data_type(first).zone if all([each.zone for each in alike]) else ""
    return f"ts{finest.unit[0]}:{zone}"


cdef str zone_name(value):
    """The name of a datetime's zone, or "UTC" if the zone has none that Arrow knows."""
    zone = value.tzinfo
    if value.utcoffset() is None:
        return ""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo, pytz
    if isinstance(name, str):
        return str(name)
    offset = zone.utcoffset(None)
    if not offset or offset.total_seconds() % 60:
        return "UTC"
    hours, minutes = divmod(abs(offset).seconds // 60, 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}"
