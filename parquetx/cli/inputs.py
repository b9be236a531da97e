"""From the command line's arguments to files and tables, as the library finds them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import click

from parquetx import Dataset, DeltaSnapshot, ParquetFile, ReaderProperties
from parquetx.cli.keys import decryption, keys_option
from parquetx.cli.streams import DASH, is_piped, piped_input
from parquetx.dataset import discovery
from parquetx.dataset.functions import open_any
from parquetx.errors import naming
from parquetx.read.properties import DEFAULTS
from parquetx.read.source import SourceLike
from parquetx.storage.location import FileSystem, display_name, resolve

OpenTable = ParquetFile | Dataset

# Whoever opens it says what is wrong with it, in the same words as for a URL.
INPUT = click.Path(readable=False, allow_dash=True)


class InputFile(NamedTuple):
    path: str  # which may hold credentials, and so is never printed
    filesystem: FileSystem | None = None

    @property
    def name(self) -> str:
        return display_name(self.path, self.filesystem)

    @property
    def is_piped(self) -> bool:
        return self.filesystem is None and is_piped(self.path)

    @property
    def source(self) -> SourceLike:
        return piped_input(self.path) if self.is_piped else self.path

    def open(self, properties: ReaderProperties = DEFAULTS) -> ParquetFile:
        with naming(self.name):
            file = ParquetFile(
                self.source,
                filesystem=self.filesystem,
                properties=properties,
                decryption=decryption(),
            )
        file._name = self.name
        return file


def files_argument(command: Callable[..., None]) -> Callable[..., None]:
    return click.argument("files", nargs=-1, required=True, type=INPUT)(keys_option(command))


columns_option = click.option(
    "-c",
    "--column",
    "--columns",
    "columns",
    multiple=True,
    metavar="NAME",
    help="Only this column or nested field, such as a.b. May be repeated.",
)


def find_files(arguments: Sequence[str]) -> list[InputFile]:
    """The files of folders, patterns and Delta tables, in the order in which they are read."""
    return [file for argument in arguments for file in _files_of(argument)]


def _files_of(argument: str) -> list[InputFile]:
    if is_stream(argument):
        return [InputFile(argument)]
    if is_delta_table(argument):
        return list(map(InputFile, DeltaSnapshot(argument)._log.locations))
    filesystem, files, paths, _ = discovery.discover(argument)
    if [file.path for file in files] == paths:  # A URL keeps its spelling.
        return [InputFile(argument)]
    return [InputFile(file.path, filesystem) for file in files]


def open_sources(arguments: Sequence[str], properties: ReaderProperties) -> list[OpenTable]:
    """As one dataset if they can be one, and otherwise each by itself."""
    if len(arguments) > 1 and _are_one_dataset(arguments):
        return [Dataset(arguments, properties=properties, decryption=decryption())]
    return [open_source(argument, properties) for argument in arguments]


def open_source(argument: str, properties: ReaderProperties) -> OpenTable:
    if is_piped(argument):
        return InputFile(argument).open(properties)
    properties = replace(properties, decryption=decryption())
    if is_delta_table(argument):
        return DeltaSnapshot(argument, properties=properties)
    return open_any(argument, {"properties": properties})


def _are_one_dataset(arguments: Sequence[str]) -> bool:
    if any(is_stream(argument) or is_delta_table(argument) for argument in arguments):
        return False
    first, *others = (resolve(argument)[0] for argument in arguments)
    return all(filesystem == first for filesystem in others)


def is_delta_table(argument: str) -> bool:
    return argument != DASH and discovery.is_delta_table(argument)


def is_stream(path: str) -> bool:
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return path == DASH or is_special
