"""Compares rows whose stride is a multiple of the page size with rows one element wider.

The former all map to the same cache sets. Exits 1 if the times differ by over MAX_TIME_RATIO.
"""

import math
import sys
from functools import partial

import numpy as np
from tables import print_header, print_row
from timing import time_interleaved

import minmax as mm

LEADING_SHAPE = (100, 960)
WIDTHS = (1280, 1281)
MAX_TIME_RATIO = 1.3


def main() -> int:
    row_count = math.prod(LEADING_SHAPE)
    values = np.random.default_rng(0).random(row_count * max(WIDTHS))
    arrays = {
        f"ms at W={width}": values[: row_count * width].reshape(*LEADING_SHAPE, width)
        for width in WIDTHS
    }
    print_header("float64 {}x{}xW axis=0".format(*LEADING_SHAPE), *arrays, "ratio")
    ratios = []
    for op in (mm.argmax, mm.max, mm.sum):
        times = time_interleaved({name: partial(op, a, 0) for name, a in arrays.items()}).values()
        ratios.append(max(times) / min(times))
        print_row(op.__name__, *(seconds * 1e3 for seconds in times), ratios[-1])
    return int(max(ratios) > MAX_TIME_RATIO)


if __name__ == "__main__":
    sys.exit(main())
