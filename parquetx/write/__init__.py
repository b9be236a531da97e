"""Writing: sinks, per-column choices, schema matching and the entry points."""
