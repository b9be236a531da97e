"""Writing files' rows anew without losing what their footers say, for `rewrite` and `compact`.

Start at `inputs`, which surveys the files of a `selection`. It leaves the logical types to
`annotations` and the sorting columns to `sorting`, and `writer` puts both in the new footer.
"""
