"""What every benchmark shares: a stopwatch, a memory gauge and the row that it reports."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One comparison. Times are in seconds, per unit of work that `job` names."""

    job: str
    peer: str
    seconds: float
    peer_seconds: float
    target: float  # the least ratio peer_seconds / seconds that we aim for
    accuracy: str  # ours and the peer's, in a few words
    megabytes: float  # our peak


def best_time(job: Callable[[], object], budget: float = 1.0) -> float:
    """The shortest time of as many runs as start within `budget` seconds, and at least one."""
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(job: Callable[[], object]) -> float:
    """The most memory that one run holds at once, NumPy's arrays included."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
