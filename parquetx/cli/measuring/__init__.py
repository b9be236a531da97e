"""Times Parquet libraries and checks their results, for `parquetx bench` and the benchmarks."""
