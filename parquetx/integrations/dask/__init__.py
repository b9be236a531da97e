"""Dask DataFrames, in two ways.

`ParquetxEngine` goes into Dask's own functions, and Dask plans the work. Start at `engine`.
`read_parquet` and `to_parquet` plan it with splits, and write as one job. Start at `functions`.
"""

from parquetx.integrations.dask.engine import ParquetxEngine
from parquetx.integrations.dask.functions import read_parquet, to_parquet

__all__ = ["ParquetxEngine", "read_parquet", "to_parquet"]
