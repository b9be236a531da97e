from parquetx._core.guard import Guard
from parquetx._core.io import Source
from parquetx._core.thrift.footer import Footer

def load_footer(source: Source, tail_size: int, guard: Guard) -> Footer: ...
