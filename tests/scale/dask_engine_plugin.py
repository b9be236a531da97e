"""A pytest plugin that makes `ParquetxEngine` the engine of Dask's own tests, with no patch."""

import pytest
from dask.dataframe.io.parquet import core

from parquetx.integrations.dask import ParquetxEngine
from parquetx.parquet.counts import Counts
from tests.support.upstream import choose, record_calls

KNOWN_FAILURES = {"test_get_engine_pyarrow": "it expects Dask's own class"}

core._ENGINES["pyarrow"] = ParquetxEngine


def pytest_collection_modifyitems(items):
    choose(items, (), KNOWN_FAILURES)


@pytest.fixture(autouse=True)
def counted_calls(request):
    counts = Counts()
    yield
    counts._stop_counting()
    record_calls(request.node, counts)
