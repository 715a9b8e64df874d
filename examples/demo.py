"""Auto-contrast between percentiles, which hot pixels do not affect, timed beside NumPy."""

import argparse
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageOps

import minmax as mm

PERCENTILES = (1, 99)
PIXEL_AXES = (0, 1)
SAMPLE_IMAGE = "grace_hopper.jpg"  # a U.S. Navy photograph, which matplotlib ships


def load_image(path: Path | str) -> NDArray[Any]:
    """Returns (height, width, channels). Grayscale keeps its values; other modes become RGB."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    is_grayscale = Image.getmodebase(image.mode) == "L" and len(image.getbands()) == 1
    return np.atleast_3d(np.asarray(image if is_grayscale else image.convert("RGB")))


def degrade_image(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Returns an RGB `image` with low contrast, a color cast, and some hot and dead pixels."""
    gains, offsets = np.array([0.35, 0.3, 0.25]), np.array([40, 50, 70])
    degraded: NDArray[np.uint8] = (image * gains + offsets).astype(np.uint8)
    degraded[50::100, 50::100] = 255
    degraded[::100, ::100] = 0
    return degraded


def compute_limits(image: NDArray[Any]) -> NDArray[np.float64]:
    """Returns a row for each of PERCENTILES, with a column for each channel."""
    limits = mm.percentile(image, PERCENTILES, axis=PIXEL_AXES, skip="nonfinite")
    return np.asarray(limits, np.float64)


def stretch_contrast(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Maps the limits of each channel to 0 and 255, and clips the values beyond them."""
    low, high = compute_limits(image)
    scaled = (image - low) * (255 / np.where(high > low, high - low, 1))
    return np.asarray(np.rint(np.nan_to_num(scaled).clip(0, 255)), np.uint8)


def measure_milliseconds(call: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(call, number=1, repeat=9))


def print_timings(image: NDArray[Any]) -> None:
    numbers = image.view(np.uint8) if image.dtype == bool else image  # NumPy rejects bool
    minmax_ms = measure_milliseconds(lambda: compute_limits(image))
    numpy_ms = measure_milliseconds(lambda: np.percentile(numbers, PERCENTILES, axis=PIXEL_AXES))
    print(f"minmax {minmax_ms:8.3f} ms  (ISA: {mm.get_isa()}, threads: {mm.get_num_threads()})")
    print(f"NumPy  {numpy_ms:8.3f} ms  ({numpy_ms / minmax_ms:.1f} times as long)")


def save_comparison(original: NDArray[Any], path: Path) -> None:
    figure = Figure(figsize=(8, 5), layout="constrained")
    images = {"before": original, "after": stretch_contrast(original)}
    for axes, (title, image) in zip(figure.subplots(1, 2), images.items(), strict=True):
        white = np.iinfo(image.dtype.str).max if image.dtype.kind in "iu" else 1
        axes.imshow(image, cmap="gray", vmin=0, vmax=white)
        axes.set_title(title)
        axes.set_axis_off()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="default: matplotlib's photograph")
    parser.add_argument("--output", type=Path, default=Path("build/demo.png"))
    args = parser.parse_args()
    try:
        image = load_image(args.image or cbook.get_sample_data(SAMPLE_IMAGE, asfileobj=False))
    except OSError as error:
        parser.error(f"cannot read the image: {error}")

    print(f"{args.image or SAMPLE_IMAGE}: shape {image.shape}, {image.dtype}")
    if not args.image:
        print("The demo lowers the contrast of this photograph, and adds hot and dead pixels.")
        image = degrade_image(image)
    print("range of each channel: {} to {}".format(*mm.nanminmax(image, axis=PIXEL_AXES)))
    print("percentiles {} and {}: {} to {}".format(*PERCENTILES, *compute_limits(image)))
    print_timings(image)
    save_comparison(image, args.output)
    print(f"saved {args.output}")


if __name__ == "__main__":
    main()
