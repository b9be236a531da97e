"""Stands in for the timers of `commit_every`, so that no test waits for one."""

import threading

from parquetx.dataset import committing


class Clock:
    """Time passes only in `advance`. Each timer acts on a thread of its own, as a real one does."""

    def __init__(self, monkeypatch):
        self.now, self.timers = 0, {}
        monkeypatch.setattr(committing, "start_timer", self._start)

    def advance(self, seconds, waits=True):
        """Gives the threads of the timers that have run out."""
        self.now += seconds
        due = [action for action, time in self.timers.items() if time <= self.now]
        threads = [threading.Thread(target=action, daemon=True) for action in due]
        for action, thread in zip(due, threads, strict=True):
            del self.timers[action]
            thread.start()
            if waits:
                thread.join(60)
                assert not thread.is_alive()
        return threads

    def _start(self, seconds, action):
        self.timers[action] = self.now + seconds
        return lambda: self.timers.pop(action, None)
