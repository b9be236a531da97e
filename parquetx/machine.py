"""How many threads and how much memory this process may use."""

import os
from functools import cache

_CGROUP_ROOT = "/sys/fs/cgroup"


def thread_count(use_threads: bool = True) -> int:
    if not use_threads:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min(cores or 1, _cgroup_quota())))


def memory_size() -> int:
    limits = [*_limits("memory.max"), _words(f"{_CGROUP_ROOT}/memory/memory.limit_in_bytes")]
    sizes = [int(limit[0]) for limit in limits if limit and limit[0].isdigit()]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *sizes])


@cache
def _cgroup_quota() -> float:
    """In cores, rounded up."""
    old_style = f"{_CGROUP_ROOT}/cpu/cpu.cfs"
    limits = [
        *_limits("cpu.max"),
        _words(f"{old_style}_quota_us") + _words(f"{old_style}_period_us"),
    ]
    return min(
        (
            -(-int(limit[0]) // int(limit[1]))
            for limit in limits
            if len(limit) == 2 and limit[0].isdigit()
        ),
        default=float("inf"),
    )


def _limits(name: str) -> list[list[str]]:
    """A file of the process's control group, and of each group above, whose limits apply too."""
    groups = [line[3:] for line in _words("/proc/self/cgroup") if line.startswith("0::")]
    parts = groups[0].split("/") if groups else [""]
    return [
        _words(f"{_CGROUP_ROOT}{'/'.join(parts[: depth + 1])}/{name}")
        for depth in range(len(parts))
    ]


def _words(path: str) -> list[str]:
    # A text file object would be a good part of the first call's time.
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []
