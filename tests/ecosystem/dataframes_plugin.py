"""A pytest plugin that runs the Parquet tests of pandas and Dask under `patch()`."""

import pytest

import parquetx.parquet
from tests.support.upstream import choose, record_calls

# Besides those that are marked as needing a network: one has a URL, and one starts a cluster that
# listens on every interface.
LEFT_OUT = (
    "test_read_parquet_url_still_uses_get_handle",
    "test_ensure_plan_computed_during_optimization",
)
KNOWN_FAILURES = {}

parquetx.parquet.patch()


def pytest_collection_modifyitems(items):
    choose(items, LEFT_OUT, KNOWN_FAILURES)


@pytest.fixture(autouse=True)
def counted_calls(request):
    with parquetx.parquet.patch() as counts:
        yield
    record_calls(request.node, counts)
