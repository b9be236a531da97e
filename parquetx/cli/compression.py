"""The options that choose a codec, in the commands that write pages."""

from collections.abc import Callable

import click

from parquetx.write.properties import CODECS

Command = Callable[..., None]


def compression_options(default: str) -> Callable[[Command], Command]:
    """`default` says which codec the command takes if none is given."""
    codec = click.option(
        "--compression",
        "--codec",
        type=click.Choice(list(CODECS), case_sensitive=False),
        metavar="CODEC",
        help=f"One of {', '.join(CODECS)}. By default, {default}.",
    )
    level = click.option("--compression-level", type=int, metavar="N", help="The codec's level.")
    return lambda command: codec(level(command))
