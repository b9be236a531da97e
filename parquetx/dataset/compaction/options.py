"""How the new files are written: as the old ones were, except where the user says otherwise."""

from collections.abc import Mapping
from typing import Any

from parquetx.dataset.compaction.groups import Group
from parquetx.dataset.partition_types import united_records
from parquetx.dataset.rewriting.inputs import ROW_GROUP_BYTES, ROW_GROUP_ROWS, RewriteInputs
from parquetx.errors import warn
from parquetx.metadata.footer import PARTITION_SCHEMA
from parquetx.metadata.keys.partitions import encode_partition_schema
from parquetx.options import check_bytes, check_flag
from parquetx.write.base import writer_properties
from parquetx.write.properties import CODECS, WriterProperties

_SMALLEST_TARGET = 1 << 10
# With these, the new files would not have the types or the order of those that stay.
_REFUSED = (
    *("sorting_columns", "variant_shredding", "version", "coerce_timestamps"),
    *("use_deprecated_int96_timestamps", "write_time_adjusted_to_utc"),
)
# Any other option changes how pages are stored, so no row group is copied.
_OF_FILES = {
    "durable",
    "encryption",
    "key_value_metadata",
    "store_schema",
    "threads",
    "use_threads",
}


class Options:
    def __init__(
        self,
        target_size: int | str,
        allow_plaintext: bool,
        properties: WriterProperties | None,
        keywords: Mapping[str, Any],
    ) -> None:
        self.target_size = check_bytes("target_size", target_size, _SMALLEST_TARGET)
        # A file that is full has more than this, so the next compaction leaves it alone.
        self.least_size = self.target_size // 2
        self._allow_plaintext = check_flag("allow_plaintext", allow_plaintext)
        # Whether a level suits the codec is known only once the files have been seen.
        some_codec = {} if properties else {"compression": "zstd"}
        self.checked = checked = writer_properties(properties, some_codec | dict(keywords))
        usual = vars(WriterProperties())
        changed = {name for name, value in vars(checked).items() if value != usual[name]}
        changed -= some_codec.keys()
        for name in changed.intersection(_REFUSED):
            raise ValueError(
                f"a compaction keeps the files' types and order, so it takes no {name}"
            )
        self._given = {name: vars(checked)[name] for name in (*changed, *keywords)}
        # The old files are deleted, so a power failure must not lose the new ones.
        self.durable: bool = self._given.setdefault("durable", True)
        codec = self._given.get("compression", False)
        self.wanted_codec = CODECS[codec or "none"] if isinstance(codec, str | None) else None
        self.may_copy = self._given.keys() - _OF_FILES <= (
            set() if self.wanted_codec is None else {"compression"}
        )

    def for_writing(self, group: Group, inputs: RewriteInputs) -> WriterProperties:
        """Raises SchemaError if the new files would show what the old ones encrypt."""
        given, encryption = self._given, self.checked.encryption
        if not self._allow_plaintext:
            is_known = encryption is None or hasattr(encryption, "column_keys")
            inputs.check_protection(encryption if is_known else encryption.for_file(None))  # type: ignore[arg-type, union-attr]
        for path, annotation in inputs.changed_groups():
            warn(f"the group {path!r} loses its {annotation} annotation")
        codecs = inputs.codecs
        kept: dict[str, Any] = {
            "compression": codecs if len(set(codecs.values())) > 1 else inputs.codec,
            "bloom_filter_options": inputs.bloom_filters or None,
            "store_decimal_as_integer": inputs.has_integer_decimals,
            "store_schema": inputs.has_arrow_schema,
            "max_row_group_size": ROW_GROUP_BYTES,
            "max_row_group_length": None if given.get("max_row_group_size") else ROW_GROUP_ROWS,
        }
        if isinstance(named := given.get("compression"), Mapping):  # The others keep theirs.
            starts = tuple(f"{name}." for name in named)
            others = {path: codecs[path] for path in codecs if not f"{path}.".startswith(starts)}
            given = given | {"compression": others | dict(named)}
        pairs = _partition_record(group, inputs) | dict(given.get("key_value_metadata") or {})
        kept |= given | {"key_value_metadata": pairs}
        return WriterProperties(**kept)


def _partition_record(group: Group, inputs: RewriteInputs) -> dict[bytes, bytes]:
    """The types of the partition columns. Runs may have recorded different ones."""
    if PARTITION_SCHEMA in inputs.file_keys or not (keys := united_records(group.schemas())):
        return inputs.file_keys
    return inputs.file_keys | {PARTITION_SCHEMA: encode_partition_schema(keys)}
