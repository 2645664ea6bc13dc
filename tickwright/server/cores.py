"""How many cores this process can keep busy."""

import math
import os
from contextlib import suppress
from pathlib import Path

__all__ = ["core_quota", "usable_cores"]

_CGROUPS = Path("/sys/fs/cgroup")
# A group's CPU time and the period it is granted for, under cgroups 2 and under cgroups 1.
_QUOTAS = (("", ("cpu.max",)), ("cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us")))


def usable_cores(cgroup: Path = _CGROUPS) -> int:
    """How many cores this process may use, by its affinity and its cgroup's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, core_quota(cgroup)))


def core_quota(cgroup: Path = _CGROUPS, membership: Path = Path("/proc/self/cgroup")) -> float:
    """How many cores' time this process's container or service may use, or infinity."""
    quotas = [math.inf]
    for controller, names in _QUOTAS:
        group = _own_group(membership, controller)
        for each in (group, *group.parents):
            folder = cgroup / controller / each
            with suppress(OSError, ValueError):  # No such file, or a quota of "max".
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0 and period > 0:
                    quotas.append(quota / period)
    return min(quotas)


def _own_group(membership: Path, controller: str) -> Path:
    """This process's group, relative to the controller's root."""
    with suppress(OSError, ValueError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                return Path(group.lstrip("/"))
    return Path()
