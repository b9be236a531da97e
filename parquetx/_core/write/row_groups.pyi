from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.write.crew import Crew
from parquetx._core.write.input import Inputs
from parquetx._core.write.ledger import Ledger

def write_row_groups(
    crew: Crew, ledger: Ledger, batches: ChunkedArray, inputs: Inputs, length: int
) -> None: ...
