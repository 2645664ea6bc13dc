"""How many cores this process can keep busy."""

import os
from contextlib import suppress
from pathlib import Path

__all__ = ["usable_cores"]

# A container's CPU time and the period it is granted for, under cgroups 2 and under cgroups 1.
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in _QUOTAS:
        with suppress(OSError, ValueError):  # No such file, or a quota of "max".
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0 and period > 0:
                return min(cores or 1, -(-quota // period))
    return cores or 1
