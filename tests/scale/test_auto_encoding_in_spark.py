"""Both of Spark's readers take whatever `column_encoding="auto"` chooses."""

import pyarrow.compute as pc
import pytest
from pyspark.sql import functions

import parquetx as px
from tests.write.auto_columns import variants, varied_table


@pytest.mark.parametrize("is_vectorised", ["true", "false"], ids=["vectorised", "by_rows"])
@pytest.mark.parametrize("skips", [False, True], ids=["whole", "skipping"])
def test_it_reads_every_choice(spark, configure, tmp_path, is_vectorised, skips):
    configure({"parquet.enableVectorizedReader": is_vectorised, "codegen.wholeStage": "false"})
    table, files = varied_table(), list(variants())
    for number, options in enumerate(files):
        # With pages that end at different rows, a filter makes Spark skip within them.
        px.write_table(table, tmp_path / str(number), data_page_size=7000, **options)
    frame = spark.read.parquet(str(tmp_path))
    if skips:
        wanted = [2900, 4500, 5999]
        frame = frame.filter(functions.col("row").isin(wanted))
        table = table.take(wanted)
    found = frame.withColumn("file", frame["_metadata.file_name"]).toArrow()
    for number in range(len(files)):
        rows = found.filter(pc.field("file") == str(number)).drop_columns("file")
        for name in table.column_names:
            assert rows[name].equals(table[name].cast(rows[name].type)), (number, name)
