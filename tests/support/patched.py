"""Shows that parquetx did the work of a library."""

from contextlib import contextmanager

from parquetx.parquet import patch


@contextmanager
def served(*calls):
    """Under a patch that must serve each of these calls, and leave none to pyarrow."""
    with patch() as patched:
        yield patched
    assert not patched.left_to_pyarrow, patched
    assert patched.served.keys() >= set(calls), patched
