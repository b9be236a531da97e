"""Files with a known page layout, and a file object that tells which pages were read."""

import functools
import io
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

import parquetx as px
from tests.read.pyarrow_files import written
from tests.support.inspect_file import DICTIONARY_PAGE, InspectedFile

GROUPS, PAGES, PAGE_ROWS = 4, 5, 1000
GROUP_ROWS = PAGES * PAGE_ROWS
ROWS = GROUPS * GROUP_ROWS


def orders():
    """`id` rises. `key` is even, unique and scattered. Row group 2 alone has the `kind` "k5"."""
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    kinds = np.where((row // GROUP_ROWS == 2) & (row % 7 == 0), 5, rng.choice([0, 1, 8, 9], ROWS))
    return pa.table(
        {
            "id": row,
            "key": 2 * rng.permutation(ROWS),
            "kind": [f"k{kind}" for kind in kinds],
            "price": rng.random(ROWS),
        }
    )


ORDERS = orders()


def by_pyarrow(table=ORDERS, **options):
    layout = {
        "row_group_size": GROUP_ROWS,
        "max_rows_per_page": PAGE_ROWS,
        "write_batch_size": PAGE_ROWS,
        "use_dictionary": ["kind"],
        "compression": "none",
    }
    return written(table, **layout | options)


def by_parquetx(table=ORDERS, **options):
    layout = {
        "max_row_group_length": GROUP_ROWS,
        "max_rows_per_page": PAGE_ROWS,
        "use_dictionary": ["kind"] if "kind" in table.column_names else False,
        "compression": "none",
    }
    file = io.BytesIO()
    px.write_table(table, file, **layout | options)
    return file.getvalue()


def by_duckdb(table, folder, options=""):
    """DuckDB gives a bloom filter to each chunk that has a dictionary."""
    path = folder / "duckdb.parquet"
    with duckdb.connect() as connection:
        connection.register("source", table)
        connection.execute(f"COPY source TO '{path}' (DICTIONARY_SIZE_LIMIT 100000, {options})")
    return path.read_bytes()


def with_footer(data, edit):
    """`edit` changes the decoded footer in place."""
    file = InspectedFile(data)
    edit(file.footer)
    footer = file.footer.encode()
    return data[: file.footer_offset] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def rows_where(source, *terms, **options):
    return px.read_table(source, [], filters=list(terms), row_index="#", **options)["#"].to_pylist()


class Place(NamedTuple):
    column: str
    group: int
    page: int | str  # among the data pages, or "dictionary"


@functools.lru_cache(maxsize=8)
def page_spans(data):
    """The first byte of each page and the one after its last, by their headers."""
    file, spans = InspectedFile(data), {}
    for group, row_group in enumerate(file.footer.row_groups):
        for chunk in row_group.columns:
            pages = file.pages(chunk)
            first = -(pages[0].header.type == DICTIONARY_PAGE)
            for number, page in enumerate(pages, first):
                name = "dictionary" if number < 0 else number
                place = Place(chunk.meta_data.path_in_schema[0], group, name)
                spans[place] = page.offset, page.offset + page.header_size + len(page.body)
    return spans


class Recorder(io.RawIOBase):
    """A file object. A file of up to 64 KiB is read whole when it is opened, so give it more."""

    def __init__(self, data):
        self._data, self._position, self.ranges = data, 0, []
        self.spans = page_spans(data)

    @property
    def file(self):
        """What opening it takes is not recorded."""
        earlier = list(self.ranges)
        file, self.ranges = px.ParquetFile(self), earlier
        return file

    def seekable(self):
        return True

    def seek(self, offset, whence=io.SEEK_SET):
        self._position = offset + (len(self._data) if whence == io.SEEK_END else 0)
        return self._position

    def tell(self):
        return self._position

    def read(self, size):
        self.ranges.append((self._position, self._position + size))
        return self._data[self._position : self._position + size]

    def _bytes_read(self):
        flags = np.zeros(len(self._data), bool)
        for start, stop in self.ranges:
            flags[start:stop] = True
        return flags

    def pages_read(self):
        """Those that were read to their last byte."""
        flags = self._bytes_read()
        return {place for place, (start, stop) in self.spans.items() if flags[start:stop].all()}

    def pages_touched(self):
        flags = self._bytes_read()
        return {place for place, (start, stop) in self.spans.items() if flags[start:stop].any()}


def places(columns, group, pages=range(PAGES)):
    return {Place(column, group, page) for column in columns.split() for page in pages}
