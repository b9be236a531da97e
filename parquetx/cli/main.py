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

# Each command's module, which is imported only when the command is used.
_MODULES = {
    "bench": "bench",
    "cat": "cat",
    "compact": "compact",
    "dump": "dump",
    "head": "cat",
    "merge": "merge",
    "meta": "meta",
    "rewrite": "rewrite",
    "rowcount": "totals",
    "schema": "schema",
    "size": "totals",
    "verify": "verify",
}
_HINTS = {
    "decryption": "give it with --keys",
    "allow_plaintext": "give --encrypt with keys for it, or --allow-plaintext",
}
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
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Exported data is UTF-8 under any locale.
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
                result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes stdout once more at exit, and would complain then.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_SIGNALLED + signal.SIGPIPE)
        except KeyboardInterrupt:
            note("Interrupted")
            ctx.exit(_SIGNALLED + signal.SIGINT)
        except (ParquetError, OSError, ValueError, ImportError) as error:
            raise click.ClickException(escape_controls(_describe(error))) from error
        return result


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # The command line has few of the library's options, and spells those otherwise.
    if isinstance(error, ParquetError) and error.option:
        return error.describe(_HINTS.get(error.option))
    return str(error)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="parquetx")
def main() -> None:
    """Inspect, check, convert and join Apache Parquet files."""
