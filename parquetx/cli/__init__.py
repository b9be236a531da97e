"""The `parquetx` command."""
