import pytest

import parquetx as px


@pytest.fixture
def saved(tmp_path):
    def save(data, name="in.parquet", **options):
        px.write_table(data, tmp_path / name, **options)
        return tmp_path / name

    return save
