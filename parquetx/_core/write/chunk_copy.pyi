from parquetx._core.filter.trust import Trust
from parquetx._core.io.files import Source
from parquetx._core.node import Node
from parquetx._core.runtime.budget import MemoryBudget
from parquetx._core.thrift.footer import Footer
from parquetx._core.write.serializer import FileSerializer

class ChunkCopier:
    def __init__(
        self,
        source: Source,
        footer: Footer,
        trusts: tuple[Trust, ...],
        serializer: FileSerializer,
        budget: MemoryBudget,
    ) -> None: ...
    def copy(
        self,
        index: int,
        columns: list[Node],
        sizes: list[int] | None,
        paths: list[tuple[str, ...]] | None,
    ) -> bytes | None: ...
