"""A peak and RMS meter for each channel of a 16-bit WAV file.

With no file, it meters a recording of a neuron's membrane potential that matplotlib ships.
"""

import argparse
import wave

import numpy as np
from matplotlib import cbook
from numpy.typing import NDArray

import minmax as mm

FULL_SCALE = 32768
LINE_COUNT = 12


def read_wav(path: str) -> NDArray[np.int16]:
    with wave.open(path) as file:
        if file.getsampwidth() != 2:
            raise wave.Error(f"its samples have {8 * file.getsampwidth()} bits, not 16")
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return samples.reshape(-1, file.getnchannels())


def load_sample_recording() -> NDArray[np.int16]:
    volts = np.fromfile(cbook.get_sample_data("membrane.dat", asfileobj=False), "<f4")
    return ((volts - mm.mean(volts)) * FULL_SCALE).astype(np.int16).reshape(-1, 1)


def convert_to_decibels(level: NDArray[np.generic]) -> NDArray[np.float64]:
    return 20 * np.log10(np.maximum(level, 1) / FULL_SCALE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav", nargs="?")
    path = parser.parse_args().wav
    try:
        samples = read_wav(path) if path else load_sample_recording()
    except (OSError, EOFError, wave.Error) as error:
        parser.error(f"cannot read {path}: {error}")

    # One pass. The peak of -32768 is 32768 and the squares are exact: int16 does not wrap.
    peak, energy, count = mm.reduce_bins(
        samples, ("absmax", "sum_square", "count"), bins=LINE_COUNT, axis=0, empty=0
    )
    rms = np.sqrt(energy / np.maximum(count, 1))
    for peaks, levels in zip(convert_to_decibels(peak), convert_to_decibels(rms), strict=True):
        meters = (
            f"peak {channel_peak:5.1f}  rms {level:5.1f} dBFS {'#' * round(20 + level / 3):20}"
            for channel_peak, level in zip(peaks, levels, strict=True)
        )
        print(" | ".join(meters).rstrip())


if __name__ == "__main__":
    main()
