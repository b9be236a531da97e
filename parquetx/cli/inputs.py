"""From the command line's arguments to files, and from a file to batches of a bounded size."""

import errno
import glob
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import click

from parquetx import LimitError, ParquetError, ParquetFile, ReaderProperties, Table
from parquetx._core.arrow.field import ArrowField
from parquetx.cli.output import note
from parquetx.format.enums import INT96
from parquetx.format.from_arrow import ANNOTATION
from parquetx.format.schema import Node
from parquetx.read.projection import Projection, project

Int96Unit = Literal["ms", "us", "ns"]

ALL_ROWS = 2**63 - 1
# Those that may hold an INT96 timestamp exactly. More readers take the first.
INT96_UNITS: tuple[Literal["us", "ns"], ...] = ("us", "ns")

_VALUE_BYTES = 8
_SURVEY_BYTES = 8 << 20

files_argument = click.argument("files", nargs=-1, required=True, type=click.Path())
columns_option = click.option(
    "-c",
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="Only this column or nested field, such as a.b. May be repeated.",
)


def find_files(arguments: Sequence[str]) -> list[str]:
    """Expand folders and patterns, each in the order of its names."""
    files = []
    for argument in arguments:
        is_pattern = glob.escape(argument) != argument and not os.path.lexists(argument)
        matches = sorted(glob.glob(argument, recursive=True)) if is_pattern else [argument]
        # "**" matches both a folder and what is in it.
        found = dict.fromkeys(
            file
            for match in matches
            if not (is_pattern and _is_hidden(os.path.basename(match)))
            for file in _files_under(match)
        )
        if not found:
            raise FileNotFoundError(errno.ENOENT, "No files found", argument)
        files += list(found)
    return files


def _files_under(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for name in sorted(os.listdir(path)):
        if not _is_hidden(name):
            yield from _files_under(os.path.join(path, name))


def _is_hidden(name: str) -> bool:
    """Hadoop's rule, which covers _SUCCESS, _metadata and checksums. Data may have no suffix."""
    return name.startswith((".", "_"))


def sources_and_target(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "-f", "--force", is_flag=True, help="Replace OUT even if it is not one of the inputs."
    )(command)
    command = click.argument("out", type=click.Path(dir_okay=False))(command)
    sources = click.argument("files", nargs=-1, required=True, type=click.Path(), metavar="IN...")
    return sources(command)


def find_sources(files: Sequence[str], out: str, force: bool) -> list[str]:
    paths = find_files(files)
    # With OUT forgotten, a shell pattern would make the last input the target.
    is_taken = os.path.isfile(out) and os.path.getsize(out) > 0
    if is_taken and not force and not any(os.path.samefile(path, out) for path in paths):
        raise click.ClickException(f"{out!r} exists and is not an input: --force replaces it")
    partitions = {tuple(part for part in path.split(os.sep)[:-1] if "=" in part) for path in paths}
    if len(partitions) > 1:
        note("Warning: the values in folder names such as key=value do not become columns")
    return paths


class Selection:
    """The named columns of a file, or all of them."""

    def __init__(self, file: ParquetFile, columns: Sequence[str]) -> None:
        self.file = file
        self._names = columns or None
        self.columns = self._project("us").columns

    def root(self, int96_unit: Int96Unit) -> ArrowField:
        """The batches' schema, with a mark on ENUM and BSON columns, which read as plain bytes."""
        root, columns = self._project(int96_unit)
        return _marked(root, iter(columns)) if columns else root

    def batches(self, size: int, int96_unit: Int96Unit, limit: int = ALL_ROWS) -> Iterator[Table]:
        """The first `limit` rows, in tables of about `size` bytes."""
        for index, rows in enumerate(self.file.metadata._row_counts):
            if not (rows and limit):
                continue
            length = min(max(size * rows // self._decoded_size(index, rows), 1), limit)
            for batch in self.file.iter_batches(
                length, columns=self._names, row_groups=[index], int96_unit=int96_unit
            ):
                yield batch.slice(0, limit)
                limit -= min(batch.num_rows, limit)
                if not limit:
                    return

    def is_exact_in(self, int96_unit: Int96Unit, limit: int = ALL_ROWS) -> bool:
        """Whether this unit holds the INT96 timestamps of the first `limit` rows unchanged."""
        return self._reads_in(int96_unit, limit, "error")

    def is_within(self, int96_unit: Int96Unit, limit: int = ALL_ROWS) -> bool:
        """Whether this unit reaches their dates, even if it drops digits."""
        return self._reads_in(int96_unit, limit, "ignore")

    def _reads_in(
        self, int96_unit: Int96Unit, limit: int, on_rounding: Literal["error", "ignore"]
    ) -> bool:
        paths = [column.path for column in self.columns if column.physical_type is INT96]
        if not paths:
            return True
        with warnings.catch_warnings():
            warnings.filterwarnings(on_rounding, "the INT96 timestamps")
            try:
                for _ in Selection(self.file, paths).batches(_SURVEY_BYTES, int96_unit, limit):
                    pass
            except (UserWarning, LimitError):
                return False
        return True

    def _project(self, int96_unit: Int96Unit) -> Projection:
        return project(self.file.metadata, self._names, ReaderProperties(int96_unit=int96_unit))

    def _decoded_size(self, row_group: int, rows: int) -> int:
        """An estimate: few footers say how large dictionary-encoded strings are."""
        size = rows
        for column in self.columns:
            try:
                chunk = self.file.metadata._footer.chunk_info(row_group, column.index)
            except ParquetError as error:
                error.row_group = row_group
                raise error.locate(file=self.file._name, column=column.path) from None
            slots = chunk["value_count"] * max(column.type_length, _VALUE_BYTES)
            size += max(slots, chunk["uncompressed_size"], chunk["byte_array_size"], 0)
        return size


def _marked(field: ArrowField, columns: Iterator[Node]) -> ArrowField:
    if field.children:
        return field.replace(children=tuple([_marked(child, columns) for child in field.children]))
    kind = next(columns).logical_type
    if kind is None or kind.name not in ("ENUM", "BSON"):
        return field
    return field.replace(metadata={**(field.metadata or {}), ANNOTATION: kind.name.encode()})
