from parquetx._core.write.spec import ColumnSpecs

class Crew:
    def __init__(self, columns: ColumnSpecs, threads: int) -> None: ...
