"""What DuckDB is given in place of the types for which it would refuse a whole table."""

import sys

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.substitutes import with_narrow_decimals, with_wide_floats
from parquetx.geospatial.geoarrow import PLANAR, from_parameters
from parquetx.types.extensions import is_wkb
from parquetx.types.formats import WIDE_INTEGERS, with_leaves
from parquetx.types.type_text import EXTENSION_METADATA, EXTENSION_NAME


def is_consumer_duckdb(depth: int = 1) -> bool:
    """Whether DuckDB has called the method that is `depth` calls above this one.

    The PyCapsule interface has no way for a consumer to say what it takes, so its module tells.
    """
    caller = sys._getframe(depth).f_back
    return caller is not None and str(caller.f_globals.get("__name__")).split(".")[0] == "duckdb"


def for_consumer(field: ArrowField) -> ArrowField:
    """The field for whoever has called the `__arrow_c_...__` method that calls this."""
    return for_duckdb(field) if is_consumer_duckdb(2) else field


def for_duckdb(field: ArrowField) -> ArrowField:
    """It describes the same bytes."""
    return with_leaves(_without_geographies(field), _as_hugeint)


def with_duckdb_numbers(leaf: ArrowField) -> ArrowField:
    """The values must be converted to these."""
    return with_wide_floats(with_narrow_decimals(leaf))


def _as_hugeint(leaf: ArrowField) -> ArrowField:
    """DuckDB's own integers of 128 bits have the same bytes as those of polars."""
    if leaf.format not in WIDE_INTEGERS:
        return leaf
    name = b"hugeint" if leaf.type.is_signed else b"uhugeint"
    parameters = b'{"type_name":"%b","vendor_name":"DuckDB"}' % name
    marks = {EXTENSION_NAME: b"arrow.opaque", EXTENSION_METADATA: parameters}
    return leaf.replace(format="w:16", metadata=marks)


def _without_geographies(field: ArrowField) -> ArrowField:
    """They become plain bytes. As planar geometries, they would give wrong lengths and areas."""
    if field.children:
        return field.replace(children=tuple(map(_without_geographies, field.children)))
    if not (field.metadata and is_wkb(field)):
        return field
    coordinates = from_parameters(field.metadata.get(EXTENSION_METADATA, b""))
    if coordinates and coordinates.edges == PLANAR:
        return field
    marks = EXTENSION_NAME, EXTENSION_METADATA
    return field.replace(metadata={k: v for k, v in field.metadata.items() if k not in marks})
