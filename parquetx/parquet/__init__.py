"""A drop-in for `pyarrow.parquet`."""
