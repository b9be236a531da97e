"""The Parquet tests that pandas and Dask ship pass under `patch()`, and parquetx does the work."""

from pathlib import Path

import dask
import pandas

from tests.support.upstream import run_upstream

PLUGIN = "tests.ecosystem.dataframes_plugin"


def test_pandas(tmp_path):
    root = Path(pandas.__file__).parent
    # With pandas' own settings, a warning is an error.
    options = ("-c", root / "pyproject.toml", "-k", "not fastparquet")
    cases = run_upstream(root, ["tests/io/test_parquet.py"], PLUGIN, tmp_path, *options)
    assert sum(bool(case.served) for case in cases) >= 0.85 * len(cases) > 60
    assert [case for case in cases if case.left_to_pyarrow] == []


def test_dask(tmp_path):
    files = ["dataframe/io/tests/test_parquet.py", "dataframe/dask_expr/io/tests/test_parquet.py"]
    cases = run_upstream(Path(dask.__file__).parent, files, PLUGIN, tmp_path, "-n2")
    assert sum(bool(case.served) for case in cases) >= 0.9 * len(cases) > 200
    # One test makes its input with `pyarrow.dataset.write_dataset`.
    assert [call for case in cases for call in case.left_to_pyarrow] == ["write_dataset"]
    # Dask reads Hive folders, and all that it filters, through `pyarrow.dataset`.
    scanning = {case.name.partition("[")[0] for case in cases if case.served["Scanner.to_table"]}
    assert {"test_partition_on", "test_filters", "test_predicate_pushdown"} <= scanning
