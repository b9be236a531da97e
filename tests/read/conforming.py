"""Reading files as a given or a unified schema."""

import pyarrow as pa

import parquetx as px
from parquetx._core.read.scan import Scan
from parquetx.read.conform import conform
from parquetx.read.projection import project
from parquetx.read.unify import unify


def root_of(schema):
    return px.Schema(schema)._root


def projection_of(data):
    return project(px.read_metadata(data), None, px.ReaderProperties())


def read_as(data, schema, match_by=None):
    file, root = px.ParquetFile(data), root_of(schema)
    conformed = conform(projection_of(data), root, match_by)
    scan = Scan(
        file._source,
        file.metadata._footer,
        conformed.fields,
        conformed.columns,
        threads=1,
        verify_checksums=False,
        resumable=False,
    )
    rows = file.metadata.num_rows
    arrays = conformed.finish(scan.read(file._ranges(None)), rows)
    assert tuple(array.field for array in arrays) == root.children
    table = px.Table._from_columns(root, arrays, rows).to_pyarrow()
    table.validate(full=True)
    assert table.schema == schema
    return table


def unified(*schemas):
    return pa.schema(unify((f"file{n}", root_of(schema)) for n, schema in enumerate(schemas)))
