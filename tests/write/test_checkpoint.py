"""Measuring an open row group, and taking rows back, leave no trace in the file."""

import io
import random

import pyarrow as pa
import pytest

import parquetx as px
from tests.support.inspect_file import InspectedFile
from tests.support.random_data import random_array, random_table
from tests.write.helpers import random_batches, random_options


def file_of(schema, batches, options, before_each=lambda writer, groups: None):
    sink = io.BytesIO()
    with px.ParquetWriter(sink, schema, **options) as writer:
        for batch in batches:
            before_each(writer, writer._encoder._groups)
            writer.write(batch)
        sizes = writer._encoder._groups.measure()
    return sink.getvalue(), sizes


@pytest.mark.parametrize("seed", range(30))
def test_measure_is_exact_and_restore_forgets(seed):
    rng = random.Random(seed)
    table = random_table(rng, 120, depth=2)
    other = pa.table([random_array(rng, f, 80) for f in table.schema], schema=table.schema)
    batches, options = random_batches(rng, table), random_options(rng)
    options["max_row_group_length"] = None

    def stray(writer, groups):
        sizes = groups.measure()
        groups.checkpoint()
        for rows in (other, other[:3]):
            writer.write(rows)
            groups.measure()
            groups.restore()
        assert groups.measure() == sizes

    data, sizes = file_of(table.schema, batches, options)
    (group,) = InspectedFile(data).footer.row_groups
    assert sizes == [chunk.meta_data.total_compressed_size for chunk in group.columns]
    assert file_of(table.schema, batches, options, stray) == (data, sizes)


def test_restore_undoes_the_loss_of_the_dictionary():
    batches = [pa.table({"x": [1, 2] * 50})] * 2

    def stray(writer, groups):
        groups.checkpoint()
        writer.write({"x": range(200_000)})
        groups.restore()

    schema = batches[0].schema
    assert file_of(schema, batches, {}, stray) == file_of(schema, batches, {})


def test_a_checkpoint_ends_with_its_row_group():
    with px.ParquetWriter(io.BytesIO()) as writer:
        writer.write({"x": [1]})
        writer._encoder._groups.checkpoint()
        writer.flush()
        with pytest.raises(ValueError, match="no checkpoint"):
            writer._encoder._groups.restore()
