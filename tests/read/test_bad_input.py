"""Each kind of damage gives an error with its cause and its place."""

import pytest

import parquetx as px
from tests.support import handmade as hm
from tests.support.handmade import (
    I64,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    column,
    dictionary_page,
    group,
    int32s,
    one_column,
    page_v1,
    page_v2,
    parquet_file,
)

NUMBER = column("x")
NULLABLE = column("x", OPTIONAL)
NUMBERS = column("x", REPEATED)
TEXT = column("x", REQUIRED, hm.BYTE_ARRAY, hm.UTF8)
TWO = page_v1(int32s(1, 2), 2)
DICTIONARY = dictionary_page(int32s(5, 6), 2)
GOOD = one_column(NUMBER, TWO)


def coded(*indices):
    return page_v1(hm.indices(*indices), len(indices), encoding=hm.RLE_DICTIONARY)


def levels(definitions, repetitions):
    return page_v1(int32s(1, 2), definitions=definitions, repetitions=repetitions)


def with_header(page, fields):
    return hm.Page(page.header | fields, page.body, page.value_count, page.row_count)


def claiming(count, *pages):
    return one_column(NUMBER, *pages, rows=count, metadata={5: I64(count)})


BAD_PAGES = [
    ("second dictionary page", 1, one_column(NUMBER, DICTIONARY, DICTIONARY, coded(0))),
    ("second dictionary page", 2, one_column(NUMBER, DICTIONARY, coded(0), DICTIONARY, coded(0))),
    ("second dictionary page", 2, one_column(NUMBER, DICTIONARY, coded(0), DICTIONARY)),
    ("index 2 is out of range", 1, one_column(NUMBER, DICTIONARY, coded(0, 2))),
    ("there is no dictionary", 0, one_column(NUMBER, coded(0))),
    ("33 bits wide", 1, one_column(NUMBER, DICTIONARY, page_v1(b"\x21", 1, encoding=8))),
    ("ends before", 0, one_column(NUMBER, dictionary_page(int32s(1), 2**31 - 1), coded(0))),
    ("fewer values than the 3", 0, claiming(3, TWO)),
    ("more values than the 1", 0, claiming(1, TWO)),
    ("more values than the 2", 1, claiming(2, TWO, TWO)),
    ("more values than the 2", 2, claiming(2, TWO, page_v1(b"", 0), TWO)),
    ("ends before its last value", 1, one_column(NUMBER, TWO, page_v1(int32s(1), 2))),
    ("ends before its last value", 0, one_column(TEXT, page_v1(int32s(-1) + b"abc", 1))),
    ("not valid UTF-8", 0, one_column(TEXT, page_v1(hm.byte_arrays(b"\xc3", b"\xa9"), 2))),
    ("300 does not fit", 0, one_column(column("x", converted=15), page_v1(int32s(300), 1))),
    ("cannot hold values", 0, one_column(NUMBER, page_v1(b"", 1, encoding=7))),
    ("runs past the end", 0, one_column(NUMBER, with_header(TWO, {3: 9}))),
    ("header at offset 4 is damaged", 0, one_column(NUMBER, with_header(TWO, {2: -1}))),
    ("header at offset 4 is damaged", 0, one_column(NUMBER, with_header(TWO, {5: None}))),
    ("longer than the page", 0, one_column(NULLABLE, with_header(page_v2(b"", 1, [0]), {2: 1}))),
    ("ends inside its levels", 0, one_column(NULLABLE, page_v1(int32s(99), 1))),
    ("levels end early", 0, one_column(NULLABLE, page_v1(int32s(1), 2, [1]))),
    ("out of range", 0, one_column(NULLABLE, levels([2], []))),
    ("out of range", 0, one_column(NUMBERS, levels([1, 1], [0, 2]))),
    ("middle of a row", 0, one_column(NUMBERS, levels([1, 1], [1, 0]))),
    ("not defined", 0, one_column(NUMBERS, levels([1, 0], [0, 1]))),
    ("fewer rows", 0, one_column(NUMBERS, levels([1, 1], [0, 1]), rows=2)),
    ("more rows", 0, one_column(NUMBERS, levels([1, 1], [0, 0]), rows=1)),
    *(
        ("damaged", 0, one_column(NUMBER, TWO, codec=codec))
        for codec in (hm.SNAPPY, hm.GZIP, hm.BROTLI, hm.LZ4, hm.ZSTD, hm.LZ4_RAW)
    ),
    ("2 values for 3 rows", None, one_column(NUMBER, TWO, rows=3)),
    ("type is not the schema's", None, one_column(NUMBER, TWO, metadata={1: hm.INT64})),
    ("outside the data", None, one_column(NUMBER, TWO, metadata={9: I64(2**62)})),
    ("outside the data", None, one_column(NUMBER, TWO, metadata={7: I64(-1)})),
    ("metadata is not valid", None, one_column(NUMBER, TWO, outer={3: None})),
]

BAD_FILES = [
    ("is empty", b""),
    ("not a Parquet file", b"name,age\nAda,36\n"),
    ("footer claims", b"PAR1" + int32s(100) + b"PAR1"),
    ("not valid file metadata", b"PAR1\xff\xff" + int32s(2) + b"PAR1"),
    ("no schema", one_column(NUMBER, TWO, footer={2: None})),
    ("incomplete", one_column(NUMBER, TWO, footer={2: [{4: "schema", 5: 2}, *NUMBER]})),
    ("left over", one_column(NUMBER, TWO, footer={2: [{4: "schema", 5: 0}, *NUMBER]})),
    ("physical type 8", one_column(column("x", type=8), TWO)),
    ("fixed length", one_column(column("x", type=hm.FIXED), TWO)),
    ("repetition", one_column(column("x", 3), TWO)),
    ("2 columns, the row group 1", parquet_file([NUMBER, NUMBER], [[TWO]])),
    ("row group's metadata", one_column(NUMBER, TWO, rows=-1)),
    (r"more than 2\*\*63 rows", parquet_file([NUMBER], [[TWO]], [[TWO]], rows=2**62)),
    (
        "disagree on its structure",
        parquet_file(
            [group("x", REPEATED, column("a"), column("b"))],
            [[levels([1, 1], [0, 1])], [levels([1], [0])]],
        ),
    ),
]

UNSUPPORTED = [
    ("LZO", one_column(NUMBER, TWO, codec=hm.LZO)),
    ("codec 77", one_column(NUMBER, TWO, codec=77)),
    ("encoding 77", one_column(NUMBER, page_v1(b"", 1, encoding=77))),
    ("encrypted", one_column(NUMBER, TWO, outer={8: {1: {}}})),
    ("encrypted", b"PARE" + bytes(20) + b"PARE"),
    ("another file", one_column(NUMBER, TWO, outer={1: "part-0"}, metadata={7: I64(999)})),
]


def cases(rows):
    return [pytest.param(*row, id=row[0]) for row in rows]


@pytest.mark.parametrize(("cause", "page", "data"), cases(BAD_PAGES))
def test_bad_column_chunk(cause, page, data, tmp_path):
    path = tmp_path / "bad.parquet"
    path.write_bytes(data)
    for read in (px.read_table, lambda path: list(px.ParquetFile(path).iter_batches(1))):
        with pytest.raises(px.CorruptFileError, match=cause) as caught:
            read(path)
        error = caught.value
        assert (error.file, error.row_group, error.column, error.page) == (str(path), 0, "x", page)


@pytest.mark.parametrize(("cause", "data"), cases(BAD_FILES))
def test_bad_file(cause, data, tmp_path):
    path = tmp_path / "bad.parquet"
    path.write_bytes(data)
    with pytest.raises(px.CorruptFileError, match=rf"{cause}.*bad\.parquet"):
        px.read_table(path)


@pytest.mark.parametrize(("cause", "data"), cases(UNSUPPORTED))
def test_unsupported(cause, data):
    with pytest.raises(px.UnsupportedError, match=cause):
        px.read_table(data)


def test_truncation_at_every_length():
    for length in range(1, len(GOOD)):
        with pytest.raises(px.CorruptFileError, match="truncated"):
            px.read_table(GOOD[:length])


def test_truncation_after_opening(tmp_path):
    path = tmp_path / "shrinking.parquet"
    path.write_bytes(one_column(NUMBER, page_v1(bytes(400_000), 100_000)))
    with px.ParquetFile(path) as file:
        path.write_bytes(b"PAR1")
        with pytest.raises(px.CorruptFileError, match="truncated"):
            file.read()


def test_row_groups_win_over_the_files_row_count():
    assert px.read_metadata(GOOD).num_rows == px.read_table(GOOD).num_rows == 2


def test_damage_blocks_no_other_row_group_or_column():
    data = parquet_file([NUMBER, column("y")], [[TWO], [TWO]], [[TWO], [coded(0, 0)]])
    with px.ParquetFile(data) as file:
        with pytest.raises(px.CorruptFileError, match="row group 1, column 'y'"):
            file.read()
        assert file.read(["x"]).to_pydict() == {"x": [1, 2, 1, 2]}
        assert file.read_row_group(0).to_pydict() == {"x": [1, 2], "y": [1, 2]}
