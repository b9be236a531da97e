"""Who may use a local file, which its replacement takes over."""

import contextlib
import os
import stat
from typing import NamedTuple, Self

_READ_BY_ALL = 0o444


class Access(NamedTuple):
    mode: int
    owner: int
    group: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    @property
    def is_public(self) -> bool:
        return self.mode & _READ_BY_ALL == _READ_BY_ALL

    def give_to(self, file: int | str) -> None:
        """To a descriptor or a path, as far as the system allows."""
        with contextlib.suppress(OSError):  # any member may set the group, only root the owner
            os.chown(file, -1, self.group)
            os.chown(file, self.owner, -1)
        with contextlib.suppress(OSError):  # some file systems have no modes
            os.chmod(file, self.mode)
