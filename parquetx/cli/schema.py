"""`schema`."""

from collections.abc import Sequence

import click

from parquetx.cli.inputs import files_argument, find_files
from parquetx.cli.output import escape, print_lines, print_table
from parquetx.cli.stored import original_type, type_text
from parquetx.schema.nodes import Node, ParquetSchema
from parquetx.schema.text import format_schema

original_option = click.option(
    "-o",
    "--original-type",
    "--originalType",
    "as_original",
    is_flag=True,
    help="Spell logical types as the older converted types, such as UTF8.",
)


@click.command()
@files_argument
@click.option("-d", "--detailed", is_flag=True, help="Also list the columns and their levels.")
@original_option
def schema(files: Sequence[str], detailed: bool, as_original: bool) -> None:
    """Print the schema as message text.

    If the files have several schemas, each is printed once, under the first file that has it.
    """
    found: dict[str, tuple[str, ParquetSchema]] = {}
    for file in find_files(files):
        tree = file.open().metadata.schema
        if as_original:
            _respell(tree.fields)
        found.setdefault(format_schema(tree), (file.name, tree))
    for text, (path, tree) in found.items():
        if len(found) > 1:
            print_lines([f"{escape(path)}:"])
        print_lines(map(escape, text.split("\n")))
        if detailed:
            print_lines([""])
            print_table(
                ("column", "type", "max repetition", "max definition"),
                (
                    (c.path, type_text(c), c.max_repetition_level, c.max_definition_level)
                    for c in tree.columns
                ),
            )


def _respell(nodes: list[Node]) -> None:
    for node in nodes:
        node.logical_type = original_type(node.logical_type)
        _respell(node.children or [])
