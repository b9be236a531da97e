"""The command group: finds the subcommands, and turns their failures into one line."""

import importlib
import io
import os
import signal
import sys
import warnings
from typing import Any

import click

from parquetx import ParquetError, __version__
from parquetx.cli.output import escape_controls, note
from parquetx.storage.location import display_name, is_url

# Each command's module, which is imported only when the command is used.
_MODULES = {
    "bench": "bench",
    "cat": "cat",
    "compact": "compact",
    "diff": "diff",
    "dump": "dump",
    "head": "cat",
    "merge": "merge",
    "meta": "meta",
    "rewrite": "rewrite",
    "rowcount": "totals",
    "schema": "schema",
    "size": "totals",
    "tail": "cat",
    "verify": "verify",
}
_HINTS = {
    "decryption": "give it with --keys",
    "allow_plaintext": "give --encrypt with keys for it, or --allow-plaintext",
}
_FAILURE_STATUSES = {"diff": 2}  # Its status 1 says that the inputs differ.
# A shell reports a process that a signal ended as this plus the signal's number.
_SIGNALLED = 128


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"parquetx.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        _prepare_streams()
        urls = [argument for argument in ctx.args if is_url(argument)]
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(
                    _without_secrets(f"Warning: {message}", urls)
                )
                try:
                    result = super().invoke(ctx)
                finally:  # also before an exit status, so that a closed pipe is seen here
                    _flush()
        except BrokenPipeError:
            ctx.exit(_SIGNALLED + signal.SIGPIPE)
        except KeyboardInterrupt:
            note("Interrupted")
            ctx.exit(_SIGNALLED + signal.SIGINT)
        except click.UsageError as error:
            message = _without_secrets(error.format_message(), urls)
            raise click.UsageError(message, error.ctx) from None
        except (ParquetError, OSError, ValueError, ImportError, MemoryError) as error:
            raise _Failure(_without_secrets(_describe(error), urls), ctx) from error
        return result


class _Failure(click.ClickException):
    def __init__(self, message: str, ctx: click.Context) -> None:
        super().__init__(escape_controls(message))
        vars(self)["exit_code"] = _FAILURE_STATUSES.get(ctx.invoked_subcommand or "", 1)


def _prepare_streams() -> None:
    """A daemon may have closed them. Notes are then dropped, but printing a result fails."""
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Exported data is UTF-8 under any locale.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes stdout once more at exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _without_secrets(message: str, urls: list[str]) -> str:
    """click repeats an argument that it has no use for, and so may another library."""
    for url in urls:
        message = message.replace(url, display_name(url))
    return message


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # The command line has few of the library's options, and spells those otherwise.
    if isinstance(error, ParquetError) and error.option:
        return error.describe(_HINTS.get(error.option))
    return str(error) or type(error).__name__


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="parquetx")
def main() -> None:
    """Inspect, check, compare, join and rewrite Apache Parquet files.

    An input may be a file, a folder, a quoted pattern, a Delta table, a URL, or - for standard
    input.
    """
