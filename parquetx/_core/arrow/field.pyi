from typing import Self, final

@final
class ArrowField:
    def __init__(
        self,
        name: str,
        format: str,
        nullable: bool = True,
        children: tuple[ArrowField, ...] = (),
        metadata: dict[bytes, bytes] | None = None,
        dictionary: ArrowField | None = None,
        ordered: bool = False,
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def format(self) -> str: ...
    @property
    def nullable(self) -> bool: ...
    @property
    def children(self) -> tuple[ArrowField, ...]: ...
    @property
    def metadata(self) -> dict[bytes, bytes] | None: ...
    @property
    def dictionary(self) -> ArrowField | None: ...
    @property
    def ordered(self) -> bool: ...
    @property
    def width(self) -> int: ...
    def replace(
        self,
        *,
        name: str = ...,
        format: str = ...,
        nullable: bool = ...,
        children: tuple[ArrowField, ...] = ...,
        metadata: dict[bytes, bytes] | None = ...,
        dictionary: ArrowField | None = ...,
        ordered: bool = ...,
    ) -> Self: ...
    def least_size(self) -> float: ...
    @staticmethod
    def from_capsule(capsule: object) -> ArrowField: ...
    def __arrow_c_schema__(self) -> object: ...

def metadata_pairs(capsule: object) -> list[tuple[bytes, bytes]]: ...
