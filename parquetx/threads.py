"""How many threads this process may keep busy."""

import os
from functools import cache

_CGROUP_ROOT = "/sys/fs/cgroup"


def thread_count(use_threads: bool = True) -> int:
    if not use_threads:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min(cores or 1, _cgroup_quota())))


def _words(path: str) -> list[str]:
    # A text file object would be a good part of the first call's time.
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []


@cache
def _cgroup_quota() -> float:
    """In cores, rounded up. A limit on any group above the process's own applies too."""
    limits = [
        _words(f"{_CGROUP_ROOT}/cpu/cpu.cfs_quota_us")
        + _words(f"{_CGROUP_ROOT}/cpu/cpu.cfs_period_us")
    ]
    groups = [line[3:] for line in _words("/proc/self/cgroup") if line.startswith("0::")]
    parts = groups[0].split("/") if groups else [""]
    for depth in range(len(parts)):
        limits.append(_words(f"{_CGROUP_ROOT}{'/'.join(parts[: depth + 1])}/cpu.max"))
    return min(
        (
            -(-int(limit[0]) // int(limit[1]))
            for limit in limits
            if len(limit) == 2 and limit[0].isdigit()
        ),
        default=float("inf"),
    )
