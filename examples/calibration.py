"""Finds int8 scales for each channel of a layer, over batches that several threads produce.

The layer is a bank of random color filters with a ReLU, run on strips of a photograph.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from matplotlib import cbook, image
from numpy.typing import NDArray

import minmax as mm

Floats = NDArray[np.floating]

CHANNEL_COUNT = 8
# The gains differ, as they do between the channels of a trained network.
WEIGHTS = (
    np.random.default_rng(0).normal(size=(CHANNEL_COUNT, 3))
    * np.logspace(-1, 1, CHANNEL_COUNT)[:, None]
)


def run_layer(images: NDArray[np.uint8]) -> Floats:
    """Returns the NCHW activations of NHWC `images`."""
    return np.maximum(np.einsum("nhwc,kc->nkhw", images / 255 - 0.5, WEIGHTS), 0)


def simulate_quantization(x: Floats, low: Floats, high: Floats) -> Floats:
    """Quantizes to int8 and back."""
    scale = (high - low) / 255
    zero_point = np.rint(-128 - low / scale)
    quantized = np.clip(np.rint(x / scale) + zero_point, -128, 127).astype(np.int8)
    return (quantized - zero_point) * scale


def main() -> None:
    photograph = image.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    batches = photograph.reshape(12, 5, 10, 512, 3)
    ranges = mm.Accumulator(("min", "max"), axis=(0, 2, 3), keepdims=True)
    with ThreadPoolExecutor(4) as pool:  # no lock: update() is safe from any number of threads
        list(pool.map(lambda batch: ranges.update(run_layer(batch)), batches))
    low, high = ranges.result()
    print("scales:", np.array2string((high - low).ravel() / 255, precision=5))

    x = run_layer(batches[5])
    for name, limits in [("tensor", (mm.min(low), mm.max(high))), ("channel", (low, high))]:
        error = mm.absmax(simulate_quantization(x, *limits) - x, axis=(0, 2, 3)) / high.ravel()
        print(f"a scale for each {name}: errors up to {mm.max(error):.2%} of a channel's range")


if __name__ == "__main__":
    main()
