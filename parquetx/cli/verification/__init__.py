"""Checks what a file says about its data against the data, for `parquetx verify`."""
