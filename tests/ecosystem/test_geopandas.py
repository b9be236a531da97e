"""geopandas on the drop-in, and as an oracle for geometries."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import geopandas
import numpy as np
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

import parquetx as px
import parquetx.parquet as dropin
from parquetx._core.geospatial.envelope import Edges, envelope_of
from tests.support.corpus import CHECKOUT
from tests.support.geometries import line
from tests.support.patched import served

UPSTREAM = Path(geopandas.__file__).parent / "io" / "tests" / "test_arrow.py"


def test_its_own_tests_pass_under_patch(tmp_path):
    report = tmp_path / "report.xml"
    command = [
        *(sys.executable, "-m", "pytest", UPSTREAM, "-q", f"--junitxml={report}"),
        *("-p", "tests.ecosystem.geopandas_plugin", "-p", "no:cacheprovider"),
        *("-c", os.devnull, "--rootdir", UPSTREAM.parents[2]),
    ]
    environment = os.environ | {"PARQUETX_FALLBACK": "never", "PYTHONPATH": str(CHECKOUT)}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
    cases = list(ElementTree.parse(report).iter("testcase"))
    assert sum(case.find("skipped") is None for case in cases) >= 0.8 * len(cases)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    centres = shapely.points(np.sort(rng.uniform(-170, 170, 2000)), rng.uniform(-80, 80, 2000))
    shapes = shapely.buffer(centres, rng.uniform(-1, 5, 2000), quad_segs=2)  # some are empty
    shapes[::7], shapes[::50] = centres[::7], None
    return geopandas.GeoDataFrame({"id": range(2000)}, geometry=shapes, crs=4326)


def test_geoparquet_2_under_patch(frame, tmp_path):
    with dropin.patch():
        frame.to_parquet(path := tmp_path / "a.parquet", schema_version="2.0.0", row_group_size=200)
    assert "parquetx" in pq.read_metadata(path).created_by
    assert_geodataframe_equal(geopandas.read_parquet(path), frame)
    assert 0 < len(geopandas.read_parquet(path, bbox=(0, 0, 10, 10))) <= 400


@pytest.mark.parametrize(
    "options", [{"schema_version": "2.0.0"}, {"write_covering_bbox": True}, {}], ids=str
)
@pytest.mark.parametrize("box", [(20, -10, 50, 30), (-170, 0, -160, 0)])
def test_the_filter_agrees_with_shapely(frame, tmp_path, options, box):
    frame.to_parquet(path := tmp_path / "a.parquet", row_group_size=200, **options)
    filters = [("geometry", "intersects", box)]
    expected = sorted(frame.sindex.query(shapely.box(*box)))
    assert px.read_table(path, filters=filters)["id"].to_pylist() == expected
    # geopandas gives an empty geometry a null box, which might be that of any geometry.
    frame[~frame.is_empty].to_parquet(path, row_group_size=200, **options)
    assert ("statistics" in px.explain(path, filters=filters).skipped) == bool(options)


@pytest.mark.parametrize(
    ("writing", "reading"),
    [
        ({}, {}),
        ({}, {"columns": ["geometry"], "filters": [("id", "<", 300)]}),
        ({"write_covering_bbox": True}, {"bbox": (20, -10, 50, 30)}),
        ({"schema_version": "2.0.0"}, {"bbox": (20, -10, 50, 30), "filters": [("id", ">", 1200)]}),
        ({"schema_version": "2.0.0"}, {"bbox": (178, 88, 179, 89)}),
        ({"geometry_encoding": "geoarrow"}, {"bbox": (20, -10, 50, 30)}),
    ],
    ids=str,
)
@pytest.mark.parametrize("source", ["", "half=0/part.parquet"])
def test_parquetx_decodes(frame, tmp_path, writing, reading, source):
    if "geometry_encoding" in writing:  # which takes one kind of geometry
        frame = frame[frame.geom_type == "Point"]
    for half in range(2):
        (folder := tmp_path / f"half={half}").mkdir()
        frame[half::2].to_parquet(folder / "part.parquet", row_group_size=100, **writing)
    expected = geopandas.read_parquet(tmp_path / source, **reading)
    with served("Scanner.to_table"):
        assert_geodataframe_equal(geopandas.read_parquet(tmp_path / source, **reading), expected)


@pytest.mark.parametrize("crs", [4326, 3857, None])
def test_frames_go_through_the_native_api(frame, tmp_path, crs):
    frame = frame.set_crs(crs, allow_override=True)
    px.write_table(frame.to_arrow(), path := tmp_path / "a.parquet")
    assert_geodataframe_equal(geopandas.GeoDataFrame.from_arrow(px.read_table(path)), frame)


def test_a_geodesic_of_the_ellipsoid_stays_in_its_box():
    rng, wgs84 = np.random.default_rng(0), pyproj.Geod(ellps="WGS84")
    for _ in range(300):
        start, end = rng.uniform((-80, -85), (80, 85), (2, 2))
        latitudes = np.array([start, *wgs84.npts(*start, *end, 500), end])[:, 1]
        least, greatest, _ = envelope_of([line(start, end)], Edges.ELLIPSOIDAL)
        assert 0 <= latitudes.min() - least[1] < 1
        assert 0 <= greatest[1] - latitudes.max() < 1
