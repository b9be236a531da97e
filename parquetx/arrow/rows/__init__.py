"""The intake of rows of Python values, for writers and for `Table`.

Start with `intake`. With a schema, it hands rows straight to a `Builder`. Without one, a `sample`
holds the first rows until their types are known. `cursor` makes rows of a DB-API cursor, and
`postgres` adds what PostgreSQL tells of their types.
"""
