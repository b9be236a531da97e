"""`parquetx verify`: decode whole files and hold their metadata against their data."""

from collections import Counter
from collections.abc import Iterator

import click

from parquetx.cli.inputs import InputFile, files_argument, find_files, is_stream
from parquetx.cli.output import clear_bar, escape, progress
from parquetx.cli.verification.file import FileCheck
from parquetx.cli.verification.findings import FilePart, Finding, Severity
from parquetx.errors import ParquetError
from parquetx.lowlevel import FileReader
from parquetx.storage.location import display_name

_FAULTY, _UNCHECKED = 1, 3  # Click exits with 2 for a bad command line.


@click.command()
@files_argument
@click.option(
    "--quirks",
    is_flag=True,
    help="Also list what departs from the format but is common and harmless, such as a wrong"
    " uncompressed size. Quirks do not change the exit status.",
)
def verify(files: tuple[str, ...], quirks: bool) -> None:
    """Decode all of each file, and check its metadata against its data.

    A folder, a pattern or a Delta table stands for its files.

    The checks cover checksums, UTF-8 and nested structure; counts of values, rows, nulls and NaNs;
    sizes, offsets and encodings; the statistics of chunks and pages; the offset and column indexes;
    and that bloom filters hold every value. Bounds that the format tells readers to ignore are
    ignored. Distinct counts and sorting columns are not checked.

    Each fault is printed with its row group, column and page, and each file ends with a verdict.
    Pages count from 0 in their chunk, the dictionary page included.

    The exit status is 0 if all is well, 1 if there is a fault, and otherwise 3 if something could
    not be checked, such as a missing file, or a column whose key was not given.
    """
    counts = sum((_verify_file(*each, quirks) for each in _listed(files)), Counter[Severity]())
    if counts[Severity.FAULT] or counts[Severity.UNCHECKED]:
        raise click.exceptions.Exit(_FAULTY if counts[Severity.FAULT] else _UNCHECKED)


def _listed(arguments: tuple[str, ...]) -> Iterator[tuple[str, InputFile | Exception]]:
    """Names with their files. An argument that gives no files does not stop the others."""
    for argument in arguments:
        try:
            yield from ((file.name, file) for file in find_files([argument]))
        except (ParquetError, OSError, ValueError, ImportError) as error:
            yield display_name(argument), error


def _verify_file(name: str, file: InputFile | Exception, quirks: bool) -> Counter[Severity]:
    counts: Counter[Severity] = Counter()
    name = click.format_filename(name)

    def report(finding: Finding) -> None:
        counts[finding.severity] += 1
        if quirks or finding.severity is not Severity.QUIRK:
            clear_bar()
            click.echo(escape(f"{name}: {finding}"))

    place = FilePart(report)
    try:
        if isinstance(file, Exception):
            place.add(getattr(file, "strerror", None) or str(file), Severity.UNCHECKED)
        else:
            _check(file, place)
    except ParquetError as error:
        place.add_error(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        place.add(error.strerror or str(error), Severity.UNCHECKED)

    if faults := counts[Severity.FAULT]:
        verdict = f"{faults:,} fault{'s' * (faults > 1)}"
    else:
        verdict = "not fully checked" if counts[Severity.UNCHECKED] else "ok"
    click.echo(escape(f"{name}: {verdict}"))
    return counts


def _check(given: InputFile, place: FilePart) -> None:
    if given.filesystem is None and is_stream(given.path) and not given.is_piped:
        place.add("this is not a regular file", Severity.UNCHECKED)
        return
    with (
        given.open() as file,
        progress(file.num_row_groups * file.metadata.num_columns, "Verifying") as advance,
    ):
        FileCheck(file, FileReader._of(file), place).run(advance)
