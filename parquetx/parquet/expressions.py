"""pyarrow's filter expressions, made from tuples."""

import operator
import warnings
from collections.abc import Callable
from functools import reduce
from typing import Any

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda field, values: field.isin(values),
    "not in": lambda field, values: ~field.isin(values),
}


def filters_to_expression(filters: Any) -> Any:
    """A list of (column, operator, value) that must all hold, or a list of such lists."""
    from pyarrow import compute

    if isinstance(filters, compute.Expression):
        return filters
    if len(filters) == 0 or not all(map(len, filters)):
        raise ValueError(f"Malformed filters: there is an empty list in {filters!r}")

    def term(column: Any, spelling: str, value: object) -> Any:
        if spelling not in _OPERATORS:
            known = ", ".join(map(repr, _OPERATORS))
            raise ValueError(f'"{spelling}" is not a valid operator in predicates. Use {known}')
        return _OPERATORS[spelling](compute.field(column), value)

    alternatives = [filters] if isinstance(filters[0][0], str) else filters
    return reduce(
        operator.or_,
        (reduce(operator.and_, (term(c, op, v) for c, op, v in terms)) for terms in alternatives),
    )


def _filters_to_expression(*args: Any, **kwargs: Any) -> Any:
    message = "_filters_to_expression is deprecated as of 10.0.0: use filters_to_expression"
    warnings.warn(message, FutureWarning, stacklevel=2)
    return filters_to_expression(*args, **kwargs)
