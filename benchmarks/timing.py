"""Times calls in turns, and runs trials in fresh processes.

This module imports no library, so that a process can be pinned first.
"""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)


def take_turns(
    calls: Mapping[Key, Callable[[], object]],
    rounds: int,
    *,
    before: Callable[[Key], object] = lambda key: None,
    after: Callable[[Key, Any], object] = lambda key, result: None,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[Key, list[float]]:
    """The seconds of each call in each round. Taking turns spreads the machine's drift over all.

    `before`, `after` and freeing a call's result are not timed.
    """
    seconds: dict[Key, list[float]] = {key: [] for key in calls}
    for round_ in range(rounds):
        # Alternate the order, so that no call always follows the same one.
        for key in reversed(seconds) if round_ % 2 else seconds:
            before(key)
            start = clock()
            result = calls[key]()
            seconds[key].append(clock() - start)
            after(key, result)
            del result
    return seconds


def warm_medians(
    calls: Mapping[Key, Callable[[], object]], rounds: int, **hooks: Any
) -> dict[Key, float]:
    """The median seconds of `rounds` turns that follow a cold one."""
    seconds = take_turns(calls, 1 + rounds, **hooks)
    return {key: statistics.median(each[1:]) for key, each in seconds.items()}


def best_times(
    calls: Mapping[Key, Callable[[], object]], rounds: int, **hooks: Any
) -> dict[Key, float]:
    return {key: min(each) for key, each in take_turns(calls, rounds, **hooks).items()}


def in_new_process(
    function: Callable[..., Any], *arguments: object, cores: int | None = None
) -> Any:
    """Call a function in a fresh process, which is pinned if `cores` is given."""
    pin = (os.sched_setaffinity, (0, sorted(os.sched_getaffinity(0))[:cores])) if cores else ()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), *pin) as process:
        return process.submit(function, *arguments).result()
