"""The keys of a file of which only some columns are kept, perhaps under other names."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.pandas_metadata import DESCRIPTION, entries_of, levels_of, load
from parquetx.errors import SchemaError
from parquetx.metadata.calendar import SPARK_SCHEMA
from parquetx.metadata.footer import GEO
from parquetx.metadata.keys.union import AVRO_SCHEMAS, fitted
from parquetx.types.names import UnknownColumnError, unknown_column

_Json = dict[str, Any]


def new_names(names: Sequence[str], rename: Mapping[str, str]) -> dict[str, str]:
    """What each of these columns is to be called."""
    for name in rename.keys() - names:
        raise UnknownColumnError(f"in rename, {unknown_column(name, names)}")
    new = [rename.get(name, name) for name in names]
    for each in (names, new):
        if len(set(each)) < len(each):
            [(name, count)] = Counter(each).most_common(1)
            raise SchemaError(f"{count} columns have this name, or would", column=name)
    return dict(zip(names, new, strict=True))


def renamed(root: ArrowField, rename: Mapping[str, str]) -> ArrowField:
    """With these columns under their new names, in its keys too."""
    names = new_names([field.name for field in root.children], rename)
    fields = tuple(field.replace(name=names[field.name]) for field in root.children)
    return _with_renamed_keys(root.replace(children=fields), names)


def _with_renamed_keys(root: ArrowField, names: Mapping[str, str]) -> ArrowField:
    """`root` has the new columns and the old keys. `names` has each kept column's new name."""
    pairs = {key: value for key, value in (root.metadata or {}).items() if key not in AVRO_SCHEMAS}
    for key, rename in ((DESCRIPTION, _of_pandas), (GEO, _of_geo), (SPARK_SCHEMA, _of_spark)):
        if described := load(pairs, key):
            del pairs[key]
            if changed := rename(described, names):
                pairs[key] = json.dumps(changed).encode()
    return fitted(root.replace(metadata=pairs))


def _of_pandas(described: _Json, names: Mapping[str, str]) -> _Json:
    old = entries_of(described)
    entries = [
        old[name] | ({} if new == name else {"name": new, "field_name": new})
        for name, new in names.items()
        if name in old
    ]
    levels = levels_of(described)
    if not all(level in names for level in levels if isinstance(level, str)):
        # The levels that are left become ordinary columns, which need a label.
        entries = [
            entry | {"name": entry.get("field_name")} if entry.get("name") is None else entry
            for entry in entries
        ]
        levels = []
    index = [names[level] if isinstance(level, str) else level for level in levels]
    described = described | {"columns": entries, "index_columns": index}
    if any(new != name for name, new in names.items()):  # A new label need not be of the old type.
        described |= {"column_indexes": []}
    return described


def _of_geo(described: _Json, names: Mapping[str, str]) -> _Json | None:
    if not isinstance(old := described.get("columns"), dict):
        return None
    columns = {
        names[name]: _with_covering(about, names)
        for name, about in old.items()
        if name in names and isinstance(about, dict)
    }
    if not columns:
        return None
    primary = names.get(str(described.get("primary_column")), next(iter(columns)))
    return described | {"columns": columns, "primary_column": primary}


def _with_covering(about: _Json, names: Mapping[str, str]) -> _Json:
    others = {part: value for part, value in about.items() if part != "covering"}
    match about.get("covering"):
        case {"bbox": dict(paths)} if all(_starts_among(path, names) for path in paths.values()):
            moved = {end: [names[path[0]], *path[1:]] for end, path in paths.items()}
            return others | {"covering": {"bbox": moved}}
    return others


def _starts_among(path: Any, names: Mapping[str, str]) -> bool:
    return isinstance(path, list) and bool(path) and str(path[0]) in names


def _of_spark(described: _Json, names: Mapping[str, str]) -> _Json | None:
    if not isinstance(members := described.get("fields"), list):
        return None
    kept = [each for each in members if isinstance(each, dict) and str(each.get("name")) in names]
    fields = [each | {"name": names[each["name"]]} for each in kept]
    return described | {"fields": fields} if fields else None
