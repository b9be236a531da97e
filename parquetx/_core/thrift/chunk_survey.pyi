from parquetx._core.node import Node
from parquetx._core.thrift.footer import Footer

def survey_chunks(
    footer: Footer, row_group: int, columns: list[Node]
) -> tuple[bytes, bytes, int, int]: ...
