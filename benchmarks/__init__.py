"""Benchmarks of parquetx against polars, pyarrow, DuckDB and arrow-rs.

`measure`, `worker`, `libraries` and `verify` time libraries on any file. `datasets` and
`workloads` make the standard files, and `report` presents the results. `etl` measures the
writer's byte limits, row appends and memory.
"""
