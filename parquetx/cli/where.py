"""The grammar of `--where`.

    where      = comparison { "and" comparison }
    comparison = name ( operator value
                      | [ "not" ] "in" "(" value { "," value } ")"
                      | "is" [ "not" ] "null" )

As in SQL, text is in single quotes, a name may be in double quotes, a quote within is doubled, and
keywords have any letter case. `where_filter` gives the values their types.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import click

from parquetx.cli.grid import display_width
from parquetx.cli.output import escape_controls

_TOKEN = re.compile(
    r"""(?P<text>'(?:[^']|'')*+')
      | (?P<word>(?:"(?:[^"]|"")*+"|[^\s'"=<>!(),])+)
      | (?P<sign>[=<>!]=|<>|[=<>!(),])
      | (?P<unclosed>['"])
      | (?P<end>\Z)""",
    re.VERBOSE,
)
_QUOTED_NAME = re.compile(r'"((?:[^"]|"")*+)"')
# Any other bare word might be meant as a column.
_BARE_VALUE = re.compile(r'[+-]?(\.?\d[^"]*|nan|inf|infinity)|true|false', re.IGNORECASE)
_OPERATORS = {"=": "==", "<>": "!="} | {sign: sign for sign in ("==", "!=", "<", "<=", ">", ">=")}


class Token(NamedTuple):
    kind: str | None
    spelling: str
    start: int
    line: str

    @property
    def is_quoted(self) -> bool:
        return self.kind == "text"

    @property
    def text(self) -> str:
        """Without its quotes."""
        if self.is_quoted:
            return self.spelling[1:-1].replace("''", "'")
        return _QUOTED_NAME.sub(lambda name: name[1].replace('""', '"'), self.spelling)

    def error(self, reason: str) -> click.UsageError:
        """It shows the condition, with a mark under this token."""
        indent = " " * display_width(escape_controls(self.line[: self.start]))
        mark = "^" * max(display_width(escape_controls(self.spelling)), 1)
        lines = (escape_controls(reason), escape_controls(self.line), indent + mark)
        return click.BadParameter("\n  ".join(lines), param_hint="'--where'")


class Condition(NamedTuple):
    column: Token
    operator: str  # as `filters=` spells it
    values: tuple[Token, ...] = ()


def where_option(command: Callable[..., None]) -> Callable[..., None]:
    return click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        callback=_parse_all,
        help="""Only the rows that match, such as "city = 'Oslo' and fare > 9.5". It also takes"""
        " `is [not] null` and `[not] in (1, 2)`. May be repeated.",
    )(command)


def _parse_all(_: click.Context, __: click.Parameter, lines: Sequence[str]) -> list[Condition]:
    return [condition for line in lines for condition in _Parser(line).conditions()]


class _Parser:
    def __init__(self, line: str) -> None:
        tokens = [Token(m.lastgroup, m[0], m.start(), line) for m in _TOKEN.finditer(line)]
        for token in tokens:
            if token.kind == "unclosed":
                raise token.error("this quote is not closed")
        self._rest = tokens[::-1]

    def conditions(self) -> list[Condition]:
        found = [self._comparison()]
        while self._takes("and"):
            found.append(self._comparison())
        if (token := self._rest[-1]).spelling.lower() == "or":
            raise token.error("only `and` joins comparisons: for several values, use `in (1, 2)`")
        if token.kind != "end":
            raise token.error("expected `and`, or the end")
        return found

    def _comparison(self) -> Condition:
        if (column := self._rest.pop()).kind != "word":
            raise column.error("expected a column's name, bare or in double quotes")
        if self._takes("is"):
            operator = "is not null" if self._takes("not") else "is null"
            self._expect("null")
            return Condition(column, operator)
        if self._takes("not"):
            self._expect("in")
            return Condition(column, "not in", self._list())
        if self._takes("in"):
            return Condition(column, "in", self._list())
        if (sign := self._rest.pop()).spelling not in _OPERATORS:
            raise sign.error("expected =, !=, <, <=, >, >=, `in`, `not in` or `is`")
        return Condition(column, _OPERATORS[sign.spelling], (self._value(),))

    def _list(self) -> tuple[Token, ...]:
        self._expect("(")
        values = [self._value()]
        while self._takes(","):
            values.append(self._value())
        self._expect(")")
        return tuple(values)

    def _value(self) -> Token:
        token = self._rest.pop()
        if token.is_quoted or _BARE_VALUE.fullmatch(token.spelling):
            return token
        if token.spelling.lower() == "null":
            raise token.error("nothing compares with null: use `is null` or `is not null`")
        raise token.error("expected a value, such as 12 or 'text' in single quotes")

    def _takes(self, spelling: str) -> bool:
        return self._rest[-1].spelling.lower() == spelling and bool(self._rest.pop())

    def _expect(self, spelling: str) -> None:
        if not self._takes(spelling):
            raise self._rest[-1].error(f"expected `{spelling}`")
