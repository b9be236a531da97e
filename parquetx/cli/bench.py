"""`parquetx bench`: time the user's own file with parquetx and the installed peers."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import click

from parquetx.cli.inputs import InputFile, is_stream
from parquetx.cli.measuring.libraries import (
    DEFAULT_LIBRARIES,
    LIBRARIES,
    Codec,
    Library,
    WriteSettings,
)
from parquetx.cli.measuring.measure import Measurement, Rounds, measure
from parquetx.cli.measuring.worker import (
    ReadTask,
    TimedCall,
    WriteTask,
    can_measure_memory,
    can_pin,
)
from parquetx.cli.output import note, print_table, progress
from parquetx.machine import thread_count
from parquetx.storage.location import resolve

_PEER_MODULES = {
    "polars": "polars",
    "pyarrow": "pyarrow",
    "duckdb": "duckdb",
    "arrow-rs": "arro3.io",
}
_OPERATIONS = ("read", "write")
_LEVELS = {"zstd": 1, "gzip": 6}  # The libraries' own defaults differ.
_COPIED_BYTES = 32 << 20
_HEADERS = ("operation", "library", "ms", "vs parquetx", "first ms", "peak MiB", "file bytes")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "-p",
    "--peer",
    "peers",
    type=click.Choice([*_PEER_MODULES, "none"]),
    multiple=True,
    help="A library to compare with; may be repeated.  [default: all that are installed]",
)
@click.option("--only", type=click.Choice(_OPERATIONS), help="Time just this operation.")
@click.option(
    "--compression",
    type=click.Choice(get_args(Codec)),
    default="snappy",
    show_default=True,
    help="The codec to write with: zstd at level 1, and gzip at level 6.",
)
@click.option("--cores", type=click.IntRange(min=1), help="The most cores to use.  [default: all]")
@click.option(
    "--rounds",
    type=click.IntRange(min=1),
    default=Rounds.rounds,
    show_default=True,
    help="The most warm turns that a library takes. Slow ones take fewer.",
)
@click.option(
    "--check/--no-check",
    default=True,
    show_default=True,
    help="Compare every result with what pyarrow reads from FILE.",
)
def bench(
    file: str,
    peers: tuple[str, ...],
    only: str | None,
    compression: Codec,
    cores: int | None,
    rounds: int,
    check: bool,
) -> None:
    """Time reading and writing FILE, beside the peers that are installed.

    The peers are polars, pyarrow, DuckDB and arrow-rs (the arro3-io package). Each library runs in
    a process of its own, in turns. It reads all of FILE into memory, and writes what it has read
    to a temporary directory (see TMPDIR) that is then removed. FILE is never changed. All the
    processes hold their data at once, so choose peers with --peer for a large file.

    "ms" is the median of the warm calls, and "vs parquetx" is that time over parquetx's. "first
    ms" and "peak MiB" are of the first call. A result that differs from what pyarrow reads gets no
    time. One that cannot be compared, as without pyarrow, is timed with a note. The exit status
    is 1 if parquetx fails.
    """
    local = click.get_current_context().with_resource(_on_disk(file))
    libraries = _libraries(peers)
    cores = min(cores, thread_count()) if cores and can_pin() else thread_count()
    obstacle = _obstacle_to_checking(local) if check else "--no-check was given"
    verified = obstacle is None
    for limitation in _limitations(libraries, obstacle):
        note(f"Note: {limitation}")

    operations = [only] if only else _OPERATIONS
    results = {}
    target = local.resolve()
    with (
        tempfile.TemporaryDirectory(prefix="parquetx-bench-") as directory,
        contextlib.chdir(directory),  # DuckDB spills into the working directory.
        progress(len(operations), "Timing") as advance,
    ):
        # Under its own name, some peers would take the path for a pattern or for partition values.
        source = Path.cwd() / "input.parquet"
        source.symlink_to(target)
        tasks: dict[str, TimedCall] = {
            "read": ReadTask(source, source, verified),
            "write": WriteTask(
                source, WriteSettings(compression, _LEVELS.get(compression)), verified
            ),
        }
        for name in operations:
            results[name] = measure(libraries, tasks[name], cores, Rounds(rounds), source.parent)
            advance(1)
    _report(results, cores)
    if any(_has_failed(ours) for ours, *_ in results.values()):
        raise click.exceptions.Exit(1)


@contextlib.contextmanager
def _on_disk(argument: str) -> Iterator[Path]:
    """The file itself, or a copy of what a URL or a pipe gives."""
    with InputFile(argument).open() as file:  # A bad file is one error, not one for each library.
        filesystem, path = resolve(argument)
        if filesystem is None and not is_stream(path):
            yield Path(path)
            return
        source = file._open_source()
        with tempfile.NamedTemporaryFile(prefix="parquetx-bench-") as copy:
            for start in range(0, source.size, _COPIED_BYTES):
                copy.write(source.read(start, min(_COPIED_BYTES, source.size - start)))
            copy.flush()
            yield Path(copy.name)


def _has_failed(result: Measurement) -> bool:
    return bool(result.error) and not result.is_unchecked


def _libraries(peers: Sequence[str]) -> list[type[Library]]:
    """parquetx, and then the peers."""
    installed = [name for name, module in _PEER_MODULES.items() if _is_installed(module)]
    chosen = [name for name in dict.fromkeys(peers or installed) if name != "none"]
    for name in chosen:
        if name not in installed:
            raise click.ClickException(f"{name} is not installed")
    return [DEFAULT_LIBRARIES[0], *(LIBRARIES[name] for name in chosen)]


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # of its parent package
        return False


def _obstacle_to_checking(file: Path) -> str | None:
    """Without this, a failure of the oracle would be put down to each library."""
    if not _is_installed("pyarrow"):
        return "pyarrow is not installed"
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with file.open("rb") as stream:
            oracle = pq.ParquetFile(stream)
            for index in range(oracle.num_row_groups):
                oracle.read_row_group(index)
    except (pa.ArrowException, OSError):
        return "pyarrow cannot read this file"
    finally:
        pa.default_memory_pool().release_unused()
    return None


def _limitations(libraries: Sequence[type[Library]], obstacle: str | None) -> list[str]:
    applies = {
        "there is no peer to compare with": len(libraries) == 1,
        f"the values read and written are not checked: {obstacle}": obstacle is not None,
        "this system has no CPU affinity, so all cores are used, whatever --cores says": (
            not can_pin()
        ),
        "peak memory is not measured: that takes Linux's /proc": not can_measure_memory(),
    }
    return [text for text, holds in applies.items() if holds]


def _report(results: dict[str, list[Measurement]], cores: int) -> None:
    rows = [
        [operation, each.library, *_figures(each, measurements[0])]
        for operation, measurements in results.items()
        for each in measurements
    ]
    print_table(_HEADERS, rows)
    note(f"On {cores} core{'s' * (cores > 1)}, with the file in the page cache.")
    for operation, measurements in results.items():
        for each in measurements:
            reason = (each.error or "").partition("\n")[0]
            if each.is_unchecked:
                note(f"Note: the {operation} of {each.library} is not fully checked: {reason}")
            elif each.error:
                note(f"{each.library} failed to {operation}: {reason}")
            elif each.caveat:
                note(f"{each.library} {each.caveat}.")


def _figures(result: Measurement, ours: Measurement) -> list[str]:
    if _has_failed(result):
        return ["failed", "-", "-", "-", "-"]
    return [
        f"{result.median_seconds * 1000:,.2f}",
        "-" if _has_failed(ours) else f"{result.median_seconds / ours.median_seconds:.2f}x",
        f"{result.first_seconds * 1000:,.2f}",
        f"{result.peak_bytes / 2**20:,.1f}" if can_measure_memory() else "-",
        f"{result.file_bytes:,}",
    ]
