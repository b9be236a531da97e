"""Options, places to write to, and the order of calls."""

import dataclasses
import io
import os
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.write.helpers import by_pyarrow, written

TABLE = pa.table({"x": np.random.default_rng(0).random(50_000)})


@pytest.mark.parametrize(
    ("options", "error", "reason"),
    [
        ({"compression": "zip"}, ValueError, "one of .*'zstd'"),
        ({"compression": "lzo"}, px.UnsupportedError, "LZO"),
        ({"compression_level": 3}, ValueError, "SNAPPY has no levels"),
        ({"compression": "zstd", "compression_level": 23}, ValueError, "at most 22"),
        ({"compression": {"x": "gzip"}, "compression_level": 10}, ValueError, "at most 9"),
        ({"column_encoding": "DELTA_BINARY_PACKED"}, ValueError, "DOUBLE column 'x'"),
        ({"column_encoding": {"xx": "PLAIN"}}, KeyError, "'xx'.*'x'"),
        ({"use_dictionary": "x"}, TypeError, "list of column names"),
        ({"data_page_size": 0}, ValueError, "at least 1"),
        ({"data_page_version": 2}, ValueError, "'2.0'"),
        ({"max_row_group_length": 1.5}, TypeError, "integer"),
        ({"write_page_index": "no"}, TypeError, "True or False"),
        ({"sorting_columns": "x"}, TypeError, "list of column names"),
        ({"sorting_columns": [px.SortingColumn("x", "ascending")]}, TypeError, "descending"),
        ({"key_value_metadata": {"a": 1}}, TypeError, "str and bytes"),
        ({"row_group_size": 1}, TypeError, "max_row_group_length.*max_row_group_size"),
        ({"compresion": "zstd"}, TypeError, "did you mean 'compression'"),
        ({"properties": {}}, TypeError, "WriterProperties"),
    ],
)
def test_bad_options(options, error, reason, tmp_path):
    with pytest.raises(error, match=reason):
        px.write_table(TABLE, tmp_path / "file", **options)
    assert os.listdir(tmp_path) == []


def test_properties_are_frozen_and_picklable():
    codecs, names = {"x": "ZSTD"}, ["x"]
    properties = px.WriterProperties(
        compression=codecs, use_dictionary=names, sorting_columns=names, key_value_metadata=codecs
    )
    codecs.clear()
    names.clear()
    assert (properties.compression, properties.use_dictionary) == ({"x": "zstd"}, ("x",))
    with pytest.raises(dataclasses.FrozenInstanceError):
        properties.compression = "gzip"
    with pytest.raises(TypeError):
        properties.compression["x"] = "gzip"
    copy = pickle.loads(pickle.dumps(properties))
    assert (copy, hash(copy)) == (properties, hash(properties))
    assert written(TABLE, properties=copy) == written(TABLE, properties=properties)


def test_keywords_win_over_properties():
    properties = px.WriterProperties(compression="zstd", data_page_version="2.0")
    assert written(TABLE, properties=properties, compression="none") == written(
        TABLE, compression="none", data_page_version="2.0"
    )


def test_paths_and_file_objects(tmp_path):
    expected, path = written(TABLE), tmp_path / "größe.parquet"
    for where in (path, str(path)):
        px.write_table(TABLE, where)
        assert path.read_bytes() == expected
    with path.open("wb") as file:
        px.write_table(TABLE, file)
        assert path.read_bytes() == expected
        assert not file.closed
    stream = pa.BufferOutputStream()
    px.write_table(TABLE, stream)
    assert stream.getvalue().to_pybytes() == expected
    assert os.listdir(tmp_path) == [path.name]


def test_sinks_that_cannot_seek_or_take_little():
    class Collector:
        def write(self, data):
            parts.append(data)

    class Trickle(io.RawIOBase):
        def write(self, data):
            parts.append(data[:9999])
            return len(parts[-1])

    for sink in (Collector(), Trickle()):
        parts = []
        px.write_table(TABLE, sink)
        assert b"".join(parts) == written(TABLE)


def test_unfit_targets(tmp_path):
    with pytest.raises(TypeError, match="text mode"):
        px.write_table(TABLE, io.StringIO())
    with pytest.raises(TypeError, match="cannot write to int"):
        px.write_table(TABLE, 1)
    with pytest.raises(FileNotFoundError, match="missing/file'"):
        px.write_table(TABLE, tmp_path / "missing" / "file")
    with pytest.raises(IsADirectoryError):
        px.write_table(TABLE, tmp_path)


def test_replacing_keeps_the_mode_and_links(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    px.write_table(TABLE, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert pq.read_table(path) == TABLE


def test_an_error_of_the_sink_comes_through():
    class Full:
        def write(self, data):
            raise OSError(28, "no room")

    with pytest.raises(OSError, match="no room"):
        px.write_table(TABLE, Full(), max_row_group_length=5000)


def test_flush_ends_a_row_group():
    sink = io.BytesIO()
    with px.ParquetWriter(sink) as writer:
        writer.flush()
        for rows in (3, 0, 4):
            writer.write(TABLE[:rows])
            writer.flush()
    metadata = pq.read_metadata(sink)
    assert [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)] == [3, 4]


def test_calls_out_of_order():
    sink = io.BytesIO()
    writer = px.ParquetWriter(sink, TABLE.schema)
    writer.close()
    writer.close()
    assert writer.closed
    assert by_pyarrow(sink.getvalue()) == TABLE[:0]
    for call in (lambda: writer.write(TABLE), writer.flush):
        with pytest.raises(px.StateError, match="closed"):
            call()
    with pytest.raises(px.StateError, match="no schema"):
        px.ParquetWriter(io.BytesIO()).close()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    writer = px.ParquetWriter(path, {"x": "double not null"}, max_row_group_length=10_000)
    writer.write(TABLE)
    assert path.read_bytes() == b"old"
    with pytest.raises(px.SchemaError, match="has a null") as caught:
        writer.write(pa.table({"x": [1.0, None]}).to_reader())  # a stream cannot be read again
    assert caught.value.file == str(path)
    for call in (lambda: writer.write(TABLE), writer.close):
        with pytest.raises(px.StateError, match="has failed"):
            call()
    assert (os.listdir(tmp_path), path.read_bytes()) == (["file"], b"old")


def test_a_failed_stream_or_an_abort_leaves_nothing(tmp_path):
    def batches():
        yield from TABLE.to_batches()
        raise RuntimeError("the source broke")

    with pytest.raises(Exception, match="the source broke"):
        px.write_table(pa.RecordBatchReader.from_batches(TABLE.schema, batches()), tmp_path / "a")
    with px.ParquetWriter(tmp_path / "b") as writer:
        writer.write(TABLE)
        writer.abort()
    assert os.listdir(tmp_path) == []
