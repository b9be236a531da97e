from parquetx._core.filter.condition import Condition
from parquetx._core.read.rows import Rows

def dictionary_decides(rows: Rows, condition: Condition) -> bool: ...
def search_dictionaries(
    pairs: list[tuple[Rows, Condition]], threads: int, verify_checksums: bool
) -> list[bool]: ...
def sift(
    pairs: list[tuple[Rows, Condition]], threads: int, verify_checksums: bool
) -> list[Rows]: ...
