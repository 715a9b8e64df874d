"""The number of cores that this process may use."""

import math
import os
from collections.abc import Iterator


def _read_file(path: str) -> str:
    try:
        with open(path, errors="replace") as file:  # pathlib would add to the time of import
            return file.read()
    except OSError:
        return ""


def _read_cgroup_quotas(root: str) -> Iterator[float]:
    """The CPU quota, in cores, of this process's cgroup and of each of its ancestors."""
    mount = os.path.join(root, "sys/fs/cgroup")
    for line in _read_file(os.path.join(root, "proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        components = path.rstrip("/").split("/")
        # In a container the mount's root is the container's own cgroup, whatever the path says.
        for depth in range(len(components)):
            group = "/".join(components[: depth + 1])
            if controllers:  # version 1, in a directory named cpu or for all of its controllers
                directory = controllers if os.path.isdir(f"{mount}/{controllers}") else "cpu"
                tokens = [
                    _read_file(f"{mount}/{directory}{group}/cpu.cfs_{name}_us").strip()
                    for name in ("quota", "period")
                ]
            else:
                tokens = _read_file(f"{mount}{group}/cpu.max").split()
            if len(tokens) == 2 and all(token.isdecimal() and int(token) for token in tokens):
                yield int(tokens[0]) / int(tokens[1])


def get_default_thread_count(root: str = "/") -> int:
    """The minimum of the CPU affinity, the cgroup quotas and OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, *map(math.ceil, _read_cgroup_quotas(root))]
    outermost_level = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost_level.isdecimal() and int(outermost_level):
        limits.append(int(outermost_level))
    return min(limits)
