"""The time and memory that a command takes, with those of the processes that it starts."""

import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

POLL_SECONDS = 0.05


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: int

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s, {self.peak_mb:,} MB"


def run(command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None) -> Cost:
    """Standard output goes to the file `out` in `folder`. Memory is the greatest sum that a poll has seen."""
    peak_bytes, cpu_seconds = 0, {}
    with (folder / "out").open("wb") as out, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        first = psutil.Popen(command, cwd=folder, env=environment, stdout=out, stderr=errors)
        while True:
            private = shared = 0
            with suppress(psutil.Error):
                for process in (first, *first.children(recursive=True)):
                    memory = process.memory_info()
                    private, shared = private + memory.rss - memory.shared, max(shared, memory.shared)
                    cpu_seconds[process.pid] = sum(process.cpu_times()[:2])
            peak_bytes = max(peak_bytes, private + shared)
            with suppress(psutil.TimeoutExpired):
                status = first.wait(POLL_SECONDS)
                break
        wall = time.perf_counter() - began
        if status:
            errors.seek(0)
            raise subprocess.SubprocessError(f"{' '.join(command)} failed:\n{errors.read().decode()[-2000:]}")
    return Cost(round(wall, 2), round(sum(cpu_seconds.values()), 1), peak_bytes // 10**6)
