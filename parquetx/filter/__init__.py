"""Filters, from what a user writes to conditions on a file's stored values.

Every filter is one tree of and, or and not over `terms`. `parsing` makes it of tuples, and an
`expression` of pyarrow or polars is translated into it once the columns' types are known. `binding`
finds the terms' columns and turns their `literals` into a `value_set` for each. `physical` restates
that set in the numbers or bytes that one file stores.
"""
