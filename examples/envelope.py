"""Plots 100 million points as the minimum and the maximum under each pixel.

The signal is matplotlib's recording of a neuron, repeated under a slowly changing gain, with one
outlier. Plotting every n-th point would lose that sample; the envelope cannot.
"""

import argparse
import time

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from numpy.typing import NDArray

import minmax as mm

PIXEL_COUNT = 1000


def generate_signal(points: int) -> NDArray[np.int16]:
    recording = np.fromfile(cbook.get_sample_data("membrane.dat", asfileobj=False), "<f4")
    signal = np.empty(points, np.int16)
    for start in range(0, points, recording.size):
        gain = 20_000 + 8_000 * np.sin(15 * start / points)
        signal[start : start + recording.size] = gain * recording[: points - start]
    signal[points * 5 // 8 + 1] = 9_000
    return signal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100_000_000)
    signal = generate_signal(parser.parse_args().points)

    start = time.perf_counter()
    low, high = mm.reduce_bins(signal, ("min", "max"), bins=PIXEL_COUNT)
    elapsed_ms = 1e3 * (time.perf_counter() - start)
    print(f"{signal.size:,} points to {PIXEL_COUNT} in {elapsed_ms:.1f} ms")
    print(f"highest sample: {mm.max(high)}, under pixel {mm.argmax(high)}")

    x = np.arange(PIXEL_COUNT) * signal.size // PIXEL_COUNT
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(x, low, high, step="post", color="lightsteelblue", label="min to max")
    axes.plot(x, signal[x], color="black", linewidth=0.4, label="every n-th point")
    axes.set(xlabel="sample", ylabel="ADC counts", xlim=(0, signal.size))
    axes.legend(loc="upper left", ncols=2)
    figure.savefig("envelope.png")
    print("saved envelope.png")


if __name__ == "__main__":
    main()
