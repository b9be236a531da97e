"""Files that are not on the local disk, through fsspec, which is imported on first use."""
