"""Classes as schemas, and their objects as rows."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, make_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    NewType,
    NotRequired,
    TypedDict,
    TypeVar,
)
from uuid import UUID

import attrs
import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic
import pytest
from typing_extensions import TypeAliasType

import parquetx as px

T = TypeVar("T")


class Color(enum.Enum):
    RED = "red"


class Size(enum.StrEnum):
    LARGE = "L"


class Level(enum.IntEnum):
    HIGH = 3


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@dataclass
class Box(Generic[T]):
    content: T


@dataclass
class TextBox(Box[str]):
    pass


@dataclass
class Tree:
    children: list[Tree]


@dataclass
class AsDataclass:
    kind: ClassVar[str] = "no field"
    id: int
    colors: list[Color]
    date: date = None


@attrs.define
class AsAttrs:
    id: int
    colors: list[Color]
    date: date = None


class AsModel(pydantic.BaseModel):
    id: int
    colors: list[Color]
    date: date | None


class AsStruct(msgspec.Struct):
    id: int
    colors: list[Color]
    date: date = None


class AsTuple(NamedTuple):
    id: int
    colors: list[Color]
    date: date | None


class AsDict(TypedDict):
    id: int
    colors: list[Color]
    date: NotRequired[date]


def holding(annotation):
    return make_dataclass("Row", [("x", annotation)])


@pytest.mark.parametrize("cls", [AsDataclass, AsAttrs, AsModel, AsStruct, AsTuple, AsDict])
def test_a_class_is_a_schema_and_its_objects_are_rows(cls, tmp_path):
    path, day = tmp_path / "t", date(2020, 1, 2)
    row, plain = cls(id=1, colors=[Color.RED], date=day), {"id": 1, "colors": ["red"], "date": day}
    types = {"id": "int64 not null", "colors": "list<string not null> not null", "date": "date32"}
    assert px.Schema(cls) == px.Schema(types)
    for schema in (cls, None):
        with px.ParquetWriter(path, schema) as writer:
            writer.write_rows([row, row])
        assert pq.read_table(path).to_pylist() == [plain, plain]
        assert px.read_table(path, schema=cls).schema == px.Schema(types)
    for schema in (holding(list[cls]), None):
        px.write_table({"x": [[row]]}, path, schema=schema)
        assert pq.read_table(path).to_pylist() == [{"x": [plain]}]


@pytest.mark.parametrize(
    ("annotation", "type"),
    [
        (bool | None, "bool"),
        (int | float, "double not null"),
        (bytes | None, "binary"),
        (Decimal | None, "decimal128(38, 9)"),
        (pydantic.condecimal(max_digits=7, decimal_places=2) | None, "decimal128(7, 2)"),
        (datetime | None, "timestamp[us]"),
        (pydantic.AwareDatetime | None, "timestamp[us, tz=UTC]"),
        (Annotated[datetime, msgspec.Meta(tz=True)] | None, "timestamp[us, tz=UTC]"),
        (time | None, "time64[us]"),
        (timedelta | None, "duration[us]"),
        (UUID | None, "uuid"),
        (Literal["a", "b", None], "string"),
        (Literal[1, Level.HIGH], "int64 not null"),
        (Access, "int64 not null"),
        (Size, "string not null"),
        (NewType("Id", int), "int64 not null"),
        (TypeAliasType("Many", list[T], type_params=(T,))[int | None], "list<int64> not null"),
        (Sequence[str | None] | None, "list<string>"),
        (tuple[float, ...] | None, "list<double not null>"),
        (frozenset[int] | None, "list<int64 not null>"),
        (Mapping[str, int | None] | None, "map<string, int64>"),
        (dict[str, Any], "json not null"),
        (list | None, "json"),
        (Box[Box[int | None] | None] | None, "struct<content: struct<content: int64>>"),
        (TextBox | None, "struct<content: string not null>"),
        (pydantic.HttpUrl | None, "string"),
        (pydantic.RootModel[int], "int64 not null"),
        (Annotated[int, "int16"], "int16 not null"),
        (Annotated[int | None, pa.uint8()], "uint8"),
        (Annotated[int, "the number of seats"], "int64 not null"),
        (Annotated[Any, "variant"], "variant"),
        (Annotated[Tree, "json"], "json not null"),
        ("list[int | None]", "list<int64> not null"),
    ],
)
def test_the_type_of_an_annotation(annotation, type):
    assert px.Schema(holding(annotation)) == px.Schema({"x": type})


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Tree, r"Tree holds itself.*'x\.children\.item'"),
        (complex, "no type for complex.*Annotated.*'x'"),
        (int | str, r"no type for int \| str"),
        (tuple[int, str], "no type for tuple"),
        (Any, "no type for Any"),
        ("Unknown", "annotation of Row cannot be resolved.*Unknown"),
    ],
)
def test_an_annotation_without_a_type_is_named(annotation, message):
    with pytest.raises(px.SchemaError, match=message):
        px.Schema(holding(annotation))


def test_a_misspelt_type_is_no_description():
    with pytest.raises(ValueError, match="int23"):
        px.Schema(holding(Annotated[int, "int23"]))


def test_a_class_without_fields_is_no_schema():
    with pytest.raises(TypeError, match="int is none of these"):
        px.Schema(int)


def test_a_plain_datetime_drops_no_zone(tmp_path):
    aware, cls = datetime(2020, 1, 1, tzinfo=UTC), holding(list[datetime])
    with pytest.raises(px.SchemaError, match=r"has a time zone.*tz=UTC"):
        px.write_table({"x": [[aware]]}, tmp_path / "t", schema=cls)
    px.write_table({"x": [[aware]]}, tmp_path / "t")
    for source in (tmp_path / "t", tmp_path):
        with pytest.raises(px.SchemaError, match="tz=UTC"):
            px.read_table(source, schema=cls)


def test_a_model_has_the_fields_of_its_dump(tmp_path):
    class User(pydantic.BaseModel, extra="allow"):
        name: str = pydantic.Field(alias="Name")
        password: str = pydantic.Field(exclude=True)
        fee: Decimal = pydantic.Field(max_digits=5, decimal_places=2)

        @pydantic.computed_field
        @property
        def letters(self) -> int:
            return len(self.name)

    types = {"name": "string", "fee": "decimal128(5, 2)", "letters": "int64"}
    assert px.Schema(User) == px.Schema({name: f"{type} not null" for name, type in types.items()})
    user = User(Name="Ada", password="secret", fee=Decimal("1.50"), age=36)
    px.write_table({"x": [user]}, tmp_path / "t")
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == [user.model_dump()]
    with pytest.raises(px.SchemaError, match="'age' is not the name of a field"):
        px.write_table({"x": [user]}, tmp_path / "t", schema=holding(User))


def test_unset_is_null():
    class Patch(msgspec.Struct):
        x: int | msgspec.UnsetType = msgspec.UNSET

    table = px.Table({"p": [Patch(), Patch(1)]}, schema={"p": "struct<x: int64>"})
    assert table["p"].to_pylist() == [{"x": None}, {"x": 1}]
    assert px.Schema(Patch) == px.Schema({"x": "int64"})


@pytest.mark.parametrize(
    ("member", "value", "type"),
    [
        (Color.RED, "red", "string"),
        (Color.RED, "red", "dictionary<values=string, indices=int8>"),
        (Color.RED, "red", "variant"),
        (Size.LARGE, "L", "string"),
        (Level.HIGH, 3, "int8"),
        (Access.READ | Access.WRITE, 3, "int8"),
        (enum.IntFlag("Bits", "A B")(3), 3, "uint8"),
        (enum.Enum("Pair", {"A": (1, 2)}).A, [1, 2], "list<int8>"),
        (pydantic.HttpUrl("http://example.com/a"), "http://example.com/a", "string"),
        (pydantic.RootModel[list[int]]([1]), [1], "list<int8>"),
        ({Color.RED: Level.HIGH}, [("red", 3)], "map<string, int8>"),
    ],
)
def test_a_member_or_a_wrapper_is_its_value(member, value, type):
    for schema in ({"x": type}, None):
        assert px.Table({"x": [member, None]}, schema=schema)["x"].to_pylist() == [value, None]


def test_a_frame_may_hold_members_and_records(tmp_path):
    px.write_table(pd.DataFrame({"a": [None, Color.RED], "b": [Box(1), None]}), tmp_path / "t")
    expected = {"a": [None, "red"], "b": [{"content": 1}, None]}
    assert pq.read_table(tmp_path / "t").to_pydict() == expected
    assert px.read_table(tmp_path / "t").to_pandas()["a"][1] == "red"


def test_a_generator_may_reuse_a_wrapper():
    def rows():
        numbers = pydantic.RootModel[list[int]]([0])
        for numbers.root[0] in (1, 2.5):
            yield {"x": numbers}

    assert px.Table(rows())["x"].to_pylist() == [[1], [2.5]]
