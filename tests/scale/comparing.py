"""What Spark has read."""

from tests.write.helpers import assert_same_values


def assert_same_frames(actual, expected):
    assert actual.schema == expected.schema
    assert_same_values(actual.toArrow(), expected.toArrow())


def rows_scanned(frame):
    """How many rows the source gave Spark when `frame` was collected, before Spark's filter."""
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    return scan.metrics().apply("numOutputRows").value()
