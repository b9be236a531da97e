"""Benchmarks of parquetx against polars, pyarrow, DuckDB and arrow-rs.

`python -m benchmarks` is the main run: `datasets` and `workloads` make its files, `comparing` times
the libraries through `parquetx.cli.measuring`, and `floor` what no library can avoid. `results`
makes the JSON document, which `tables` and `chart` present.

`streams`, `sweep`, `cores`, `kernels`, `jobs`, `sizes`, `selective`, `etl`, `dropin`, `delta`,
`lowlevel`, `libraries` and `demo` are commands of their own. They share `arguments`, `timing`,
`memory` and `report`.
"""
