"""Counts Arm instructions per element under qemu 7.2, for minmax and the guest's peers.

Counts are not times. Exits 1 if the geometric mean of (fewest peer instructions / minmax
instructions) is below --target.
"""

import argparse
import collections
import dataclasses
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from backends import bind_calls
from build_helpers import compile_library
from tables import print_header, print_row
from workloads import Workload, add_selection_arguments, select_workloads

EMULATE_SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "emulate"
MAX_ELEMENTS = 1 << 19  # emulation is slow
GETPPID_SYSCALLS = {"arm64": 173, "armhf": 64}
THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MINMAX_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",
)

Counts = dict[str, dict[str, float]]  # instructions per element, by workload and then by library


def downscale_workload(workload: Workload) -> Workload:
    shape = list(workload.shape)
    while math.prod(shape) > MAX_ELEMENTS:
        shape[shape.index(max(shape))] //= 2
    return dataclasses.replace(workload, shape=tuple(shape))


def run_guest(workloads: list[Workload]) -> None:
    """Brackets each call with getppid(), at which the qemu plugin prints its count."""
    rng = np.random.default_rng(0)
    for workload in map(downscale_workload, workloads):
        a = workload.make_input(rng)
        calls, _ = bind_calls(workload, a, workload.make_options(a, rng))
        for name, call in calls.items():
            call()
            os.getppid()
            call()
            os.getppid()
            os.write(2, f"CALL\t{name}\t{a.size}\t{workload.suite}: {workload.name}\n".encode())


def run_emulator(architecture: str) -> str:
    """Runs this script in the guest, and returns its standard error."""
    emulate = [EMULATE_SCRIPT, architecture]
    subprocess.run([*emulate, "-c", ""], check=True)  # builds the project without the plugin
    with tempfile.TemporaryDirectory() as build_directory:
        definition = f"-DGETPPID={GETPPID_SYSCALLS[architecture]}"
        plugin = compile_library("instruction_counts", build_directory, definition)
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"QEMU_PLUGIN": plugin}
        command = [*emulate, __file__, *sys.argv[1:]]
        guest = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True)
    if guest.returncode:
        sys.exit(guest.stderr[-2000:])
    return guest.stderr


def parse_counts(guest_output: str) -> Counts:
    counts: Counts = collections.defaultdict(dict)
    instruction_count = 0
    for line in guest_output.splitlines():
        if line.startswith("ICOUNT"):
            instruction_count = int(line.split()[1])
        elif line.startswith("CALL"):
            _, library, element_count, workload_name = line.split("\t")
            counts[workload_name][library] = instruction_count / int(element_count)
    return counts


def report_counts(counts: Counts) -> float:
    """Prints the table, and returns the geometric mean ratio."""
    print_header("workload", "NumPy", "best peer", "minmax", "ratio")
    ratios = []
    for name, peer_counts in counts.items():
        minmax_count = peer_counts.pop("minmax")
        if not peer_counts:
            print_row(name, "", "", minmax_count, "")
            continue
        peer = min(peer_counts, key=peer_counts.__getitem__)
        ratios.append(peer_counts[peer] / minmax_count)
        peer_cell = f"{peer} {peer_counts[peer]:.2f}"
        print_row(name, peer_counts.get("numpy", ""), peer_cell, minmax_count, ratios[-1])
    if not ratios:
        sys.exit("no peer in the guest supports these workloads")
    mean_ratio = geometric_mean(ratios)
    print(
        f"\nthe best peer runs {mean_ratio:.2f}x minmax's instructions on {len(ratios)} workloads, "
        f"worst {min(ratios):.2f}x"
    )
    return mean_ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_selection_arguments(parser)
    parser.add_argument("--architecture", choices=GETPPID_SYSCALLS, default="arm64")
    parser.add_argument("--target", type=float, default=1.0)
    args = parser.parse_args()
    workloads = select_workloads(args.suites, args.match)
    if "QEMU_PLUGIN" in os.environ:
        run_guest(workloads)
        return 0
    return int(report_counts(parse_counts(run_emulator(args.architecture))) < args.target)


if __name__ == "__main__":
    sys.exit(main())
