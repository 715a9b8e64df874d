"""The times of one workload, their JSON format, and their summary statistics."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

from workloads import Workload


@dataclass
class Measurement:
    workload: Workload
    minmax_seconds: float | None  # None if the result was wrong
    peer_seconds: dict[str, float]
    limit_seconds: float

    @property
    def fastest_peer(self) -> str:
        return min(self.peer_seconds, key=self.peer_seconds.__getitem__)

    def compute_speedup(self, peer: str | None = None) -> float:
        """Returns the speedup over `peer`, by default the fastest; 0 for a wrong result."""
        seconds = self.peer_seconds[peer or self.fastest_peer]
        return seconds / self.minmax_seconds if self.minmax_seconds else 0.0


def list_speedups(measurements: Iterable[Measurement], peer: str | None = None) -> list[float]:
    """Omits the workloads for which `peer` has no time."""
    return [m.compute_speedup(peer) for m in measurements if not peer or peer in m.peer_seconds]


def compute_mean_speedup(measurements: Iterable[Measurement]) -> float:
    speedups = list_speedups(measurements)
    return geometric_mean(speedups) if all(speedups) else 0.0


def group_by_suite(measurements: Iterable[Measurement]) -> dict[str, list[Measurement]]:
    groups: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        groups.setdefault(measurement.workload.suite, []).append(measurement)
    return groups


def write_measurements(path: Path, measurements: list[Measurement]) -> None:
    path.write_text(json.dumps([asdict(measurement) for measurement in measurements]))


def read_measurements(path: Path) -> list[Measurement]:
    records = json.loads(path.read_text())
    return [
        Measurement(**record | {"workload": Workload(**record["workload"])}) for record in records
    ]
