"""Writing one file.

Start at `writer`. `base` takes batches and `row_input` takes rows, and `pipeline` passes both on.
`plan` and `columns` decide how each column is stored, `sizing` ends row groups, and `encoder`
drives the kernels. `merge` joins files by copying. Both hand their chunks to the `FileWriter` in
`file`, which adds the indexes and the footer.
"""
