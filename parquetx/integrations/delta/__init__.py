"""Delta Lake tables. The `deltalake` package replays the log, and parquetx decodes the files."""

from parquetx.integrations.delta.functions import iter_delta, read_delta
from parquetx.integrations.delta.snapshot import DeltaSnapshot

__all__ = ["DeltaSnapshot", "iter_delta", "read_delta"]
