"""Dates, times, timestamps and durations, between Arrow's counts and Python objects.

Nothing is rounded. What `datetime` cannot hold becomes a pandas or NumPy scalar.
"""

cimport cython
from cpython cimport datetime as dt
from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.calendar cimport (
    FIRST_DAY,
    LAST_DAY,
    Civil,
    civil_of,
    days_of,
    floor_divide,
)
from parquetx._core.arrow.elements cimport load_signed, store_integer
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport multiply_overflows
from parquetx._core.python.scalars cimport Scalar, is_missing, is_numpy, misfit

from datetime import UTC, datetime, timedelta
from functools import cache

from parquetx.errors import UnsupportedError

dt.import_datetime()

cdef enum:
    MILLION = 1_000_000
    LONGEST_TIMEDELTA = 999_999_999  # days
    LONGEST_IN_MICROS = 106_751_990  # the days that an int64 of microseconds holds

cdef int64_t MICROS_PER_DAY = 86_400_000_000
cdef dict ATTOSECONDS = {"as": 1, "fs": 1_000, "ps": 1_000_000, "ns": 1_000_000_000}
for unit, factor, smaller in [
    ("us", 1000, "ns"), ("ms", 1000, "us"), ("s", 1000, "ms"),
    ("m", 60, "s"), ("h", 60, "m"), ("D", 24, "h"), ("W", 7, "D"),
]:
    ATTOSECONDS[unit] = factor * ATTOSECONDS[smaller]

# A count, taken apart.
cdef struct DayAndTime:
    int64_t days
    int64_t micros  # of the day
    bint has_nanos


def time_scalar(ArrowField field not None):
    classes = {"date": Date, "time": Time, "timestamp": Timestamp, "duration": Duration}
    return classes[field.type.kind](field)


@cache
def installed_pandas():
    try:
        import pandas
    except ImportError:
        return None
    return pandas


@cython.no_gc
cdef class Temporal(Scalar):
    cdef str unit
    cdef int64_t per_day
    cdef int64_t micros_each  # 0 for nanoseconds

    def __cinit__(self, ArrowField field not None):
        self.width = field.width
        self.unit = field.type.unit
        self.per_day = ATTOSECONDS["D"] // ATTOSECONDS[self.unit]
        self.micros_each = ATTOSECONDS[self.unit] // ATTOSECONDS["us"]

    @cython.final
    cdef DayAndTime split(self, int64_t count) noexcept:
        cdef int64_t days = floor_divide(count, self.per_day), rest = count - days * self.per_day
        if self.micros_each:
            return DayAndTime(days, rest * self.micros_each, False)
        return DayAndTime(days, rest // 1000, rest % 1000 != 0)

    @cython.final
    cdef object as_numpy(self, str type_name, int64_t count):
        import numpy
        return getattr(numpy, type_name)(count, self.unit)

    @cython.final
    cdef bint store_micros(self, value, int64_t micros, uint8_t* target) except -1:
        cdef int64_t count
        if self.micros_each == 0:
            if multiply_overflows(micros, 1000, &count):
                raise misfit(value, "is out of range for the unit ns")
        elif micros % self.micros_each:
            raise misfit(value, f"would lose digits in the unit {self.unit}")
        else:
            count = micros // self.micros_each
        store_integer(target, self.width, count)
        return True

    @cython.final
    cdef bint store_attoseconds(self, value, attoseconds, uint8_t* target) except -1:
        count, rest = divmod(attoseconds, ATTOSECONDS[self.unit])
        if rest:
            raise misfit(value, f"would lose digits in the unit {self.unit}")
        if (~count if count < 0 else count).bit_length() >= 8 * self.width:
            raise misfit(value, f"is out of range for the unit {self.unit}")
        store_integer(target, self.width, count)
        return True


cdef object attoseconds_of(value, str type_name):
    """Of a NumPy scalar of this type, or None for anything else, NaT too."""
    if not is_numpy(value, type_name) or is_missing(value):
        return None
    import numpy
    unit, step = numpy.datetime_data(value.dtype)
    if unit in ATTOSECONDS:
        return int(value.view("i8")) * step * ATTOSECONDS[unit]
    if type_name == "timedelta64":
        raise misfit(value, "has no fixed length")
    days = value.astype("M8[D]")  # from years or months
    if days.astype(value.dtype) != value:
        raise misfit(value, "is out of range for the unit D")
    return attoseconds_of(days, type_name)


cdef inline int64_t micros_of_clock(int hour, int minute, int second, int micro) noexcept:
    return <int64_t>((hour * 60 + minute) * 60 + second) * MILLION + micro


cdef inline int64_t micros_of_delta(delta) noexcept:
    return (
        dt.timedelta_days(delta) * MICROS_PER_DAY
        + <int64_t>dt.timedelta_seconds(delta) * MILLION
        + dt.timedelta_microseconds(delta)
    )


cdef inline int64_t days_of_date(date) noexcept:
    return days_of(dt.date_year(date), dt.date_month(date), dt.date_day(date))


@cython.final
@cython.no_gc
cdef class Date(Temporal):
    def __cinit__(self):
        self.expected = "a date"

    cdef object decode(self, const uint8_t* source):
        cdef int64_t count = load_signed(source, self.width)
        cdef int64_t days = count if self.per_day == 1 else floor_divide(count, self.per_day)
        if not FIRST_DAY <= days <= LAST_DAY:
            return self.as_numpy("datetime64", count)
        cdef Civil civil = civil_of(days)
        return dt.date_new(civil.year, civil.month, civil.day)

    cdef bint encode(self, value, uint8_t* target) except -1:
        if dt.PyDate_CheckExact(value) or dt.PyDate_Check(value) and not dt.PyDateTime_Check(value):
            store_integer(target, self.width, days_of_date(value) * self.per_day)
            return True
        attoseconds = attoseconds_of(value, "datetime64")
        if attoseconds is None:
            return False
        if attoseconds % ATTOSECONDS["D"]:
            raise misfit(value, "has a time of day")
        return self.store_attoseconds(value, attoseconds, target)


@cython.final
@cython.no_gc
cdef class Time(Temporal):
    def __cinit__(self):
        self.expected = "a time"

    cdef object decode(self, const uint8_t* source):
        cdef int64_t count = load_signed(source, self.width)
        cdef DayAndTime moment = self.split(count)
        if moment.days or moment.has_nanos:
            return self.as_numpy("timedelta64", count)
        cdef int seconds = moment.micros // MILLION
        return dt.time_new(
            seconds // 3600, seconds // 60 % 60, seconds % 60, moment.micros % MILLION, None
        )

    cdef bint encode(self, value, uint8_t* target) except -1:
        cdef int64_t micros
        if dt.PyTime_Check(value):
            if dt.time_tzinfo(value) is not None:
                raise misfit(value, "has a time zone, which a time of day cannot keep")
            micros = micros_of_clock(
                dt.time_hour(value), dt.time_minute(value), dt.time_second(value),
                dt.time_microsecond(value),
            )
            return self.store_micros(value, micros, target)
        attoseconds = attoseconds_of(value, "timedelta64")
        if attoseconds is None:
            return False
        if not 0 <= attoseconds < ATTOSECONDS["D"]:
            raise misfit(value, "is not a time of day")
        return self.store_attoseconds(value, attoseconds, target)


@cython.final
@cython.no_gc
cdef class Duration(Temporal):
    def __cinit__(self):
        self.expected = "a timedelta"

    cdef object decode(self, const uint8_t* source):
        cdef int64_t count = load_signed(source, self.width)
        cdef DayAndTime moment = self.split(count)
        if moment.has_nanos and installed_pandas():
            return installed_pandas().Timedelta(count, "ns")
        if moment.has_nanos or not -LONGEST_TIMEDELTA <= moment.days <= LONGEST_TIMEDELTA:
            return self.as_numpy("timedelta64", count)
        return dt.timedelta_new(moment.days, moment.micros // MILLION, moment.micros % MILLION)

    cdef bint encode(self, value, uint8_t* target) except -1:
        if not dt.PyDelta_Check(value):
            attoseconds = attoseconds_of(value, "timedelta64")
        elif not dt.PyDelta_CheckExact(value) and hasattr(value, "to_timedelta64"):  # pandas
            attoseconds = attoseconds_of(value.to_timedelta64(), "timedelta64")
        elif -LONGEST_IN_MICROS <= dt.timedelta_days(value) <= LONGEST_IN_MICROS:
            return self.store_micros(value, micros_of_delta(value), target)
        else:
            attoseconds = value // timedelta.resolution * ATTOSECONDS["us"]
        return attoseconds is not None and self.store_attoseconds(value, attoseconds, target)


@cython.final
@cython.no_gc
cdef class Timestamp(Temporal):
    """A datetime has a zone if the type has one, except that a naive one may stand for UTC."""

    cdef str column
    cdef str zone_name
    cdef bint takes_naive
    cdef object zone  # looked up on first use: only decoding needs it

    def __cinit__(self, ArrowField field not None):
        self.expected = "a datetime"
        self.column = field.name
        self.zone_name = field.type.zone
        self.takes_naive = self.zone_name in ("", "UTC", "Etc/UTC", "+00:00")

    cdef object decode(self, const uint8_t* source):
        cdef int64_t count = load_signed(source, self.width)
        cdef DayAndTime moment = self.split(count)
        if self.zone is None and self.zone_name:
            self.zone = find_zone(self.zone_name, self.column)
        if moment.has_nanos and installed_pandas():
            try:
                return installed_pandas().Timestamp(count, unit="ns", tz=self.zone)
            except ValueError:  # the local time lies outside the range of nanoseconds
                return installed_pandas().Timestamp(count, unit="ns", tz=UTC)
        if moment.has_nanos or not FIRST_DAY <= moment.days <= LAST_DAY:
            return self.as_numpy("datetime64", count)
        cdef Civil civil = civil_of(moment.days)
        cdef int seconds = moment.micros // MILLION
        value = dt.datetime_new(
            civil.year, civil.month, civil.day, seconds // 3600, seconds // 60 % 60, seconds % 60,
            moment.micros % MILLION, self.zone,
        )
        if self.zone is None or self.zone is dt.get_utc():
            return value
        try:
            return self.zone.fromutc(value)
        except OverflowError:  # the local time lies outside the years 1 to 9999
            return value.replace(tzinfo=UTC)

    cdef bint encode(self, value, uint8_t* target) except -1:
        if not dt.PyDateTime_Check(value):
            attoseconds = attoseconds_of(value, "datetime64")
            return attoseconds is not None and self.store_attoseconds(value, attoseconds, target)
        cdef bint is_pandas = not dt.PyDateTime_CheckExact(value) and hasattr(value, "asm8")
        if is_pandas and is_missing(value):
            return False
        offset = None if dt.datetime_tzinfo(value) is None else datetime.utcoffset(value)
        if offset is not None and not self.zone_name:
            kept = f"timestamp[{self.unit}, tz=UTC]"
            raise misfit(value, f"has a time zone, but its type has none, unlike {kept!r}")
        if offset is None and not self.takes_naive:
            raise misfit(value, f"has no time zone, but its type has {self.zone_name!r}")
        if is_pandas:
            return self.store_attoseconds(value, attoseconds_of(value.asm8, "datetime64"), target)
        cdef int64_t micros = days_of_date(value) * MICROS_PER_DAY + micros_of_clock(
            dt.datetime_hour(value), dt.datetime_minute(value), dt.datetime_second(value),
            dt.datetime_microsecond(value),
        )
        if offset is not None:
            micros -= micros_of_delta(offset)
        return self.store_micros(value, micros, target)


cdef object find_zone(str name, str column):
    if name == "UTC":
        return UTC
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name.ljust(5, "0"), "%z").tzinfo
        from zoneinfo import ZoneInfo
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise UnsupportedError(f"the time zone {name!r} is unknown", column=column) from error
