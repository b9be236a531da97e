# The proleptic Gregorian calendar, for the years 1 to 9999 that `datetime` holds.
#
# Years are counted from 1 March here, so that a leap day comes last and every five months from
# March on have 153 days.

from libc.stdint cimport int64_t

cdef enum:
    FIRST_DAY = -719162  # 0001-01-01, in days since 1970
    LAST_DAY = 2932896  # 9999-12-31
    EPOCH_SINCE_MARCH_0 = 719468
    DAYS_IN_400_YEARS = 146097
    DAYS_IN_4_YEARS = 1461

cdef struct Civil:
    int year
    int month
    int day


cdef inline int64_t floor_divide(int64_t number, int64_t positive) noexcept nogil:
    return number // positive - (number % positive < 0)


cdef inline int64_t days_of(int year, int month, int day) noexcept nogil:
    # Unsigned numbers divide faster.
    cdef unsigned years = year - (month < 3), months = month - 3 + 12 * (month < 3)
    cdef unsigned leap_days = years // 4 - years // 100 + years // 400
    cdef int64_t first_of_month = 365 * years + leap_days + (153 * months + 2) // 5
    return first_of_month + day - 1 - EPOCH_SINCE_MARCH_0


cdef inline Civil civil_of(int days) noexcept nogil:
    cdef int quarters = 4 * (days + EPOCH_SINCE_MARCH_0) + 3
    cdef int centuries = quarters // DAYS_IN_400_YEARS
    quarters = quarters % DAYS_IN_400_YEARS | 3
    cdef int years = 100 * centuries + quarters // DAYS_IN_4_YEARS
    cdef int day = quarters % DAYS_IN_4_YEARS // 4
    cdef int months = (5 * day + 2) // 153
    return Civil(years + (months >= 10), (months + 2) % 12 + 1, day - (153 * months + 2) // 5 + 1)
