"""A camera loop with a background model, a motion score, and auto-contrast.

The frames are dimmed crops of a photograph. With picamera2, ``camera.capture_array()`` gives such a
frame.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib import cbook, image
from numpy.typing import NDArray

import minmax as mm

Frame = NDArray[np.uint8]


def photograph() -> Frame:
    """Grace Hopper: a U.S. Navy photograph, which matplotlib ships."""
    return image.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


def dimmed(frame: Frame) -> Frame:
    """The frame in poor light, with a colour cast."""
    return (frame * [0.35, 0.3, 0.25] + [40, 50, 70]).astype(np.uint8)


def auto_contrast(frame: NDArray[np.generic]) -> Frame:
    """Stretches each channel to the range 0 to 255."""
    low, high = (end.astype(np.float32) for end in mm.nanminmax(frame, axis=(0, 1)))
    span = np.where(high > low, high - low, 1)
    return np.rint(np.nan_to_num((frame - low) * (255 / span))).astype(np.uint8)


def motion_score(frames: Frame) -> float:
    """How far the average pixel's value moved during a stack of frames."""
    low, high = mm.minmax(frames, axis=0)
    return float(mm.mean(high - low))


def capture_frames(scene: Frame, frame_count: int) -> Iterator[Frame]:
    """Simulates a fixed camera with sensor noise. A bright square is in the last frame only."""
    rng = np.random.default_rng(0)
    for index in range(frame_count):
        frame = scene + rng.integers(0, 8, scene.shape, np.uint8)
        if index == frame_count - 1:
            frame[100:140, 200:240] = 255
        yield frame


def run_camera_loop(frames: Iterable[Frame]) -> None:
    """Keeps three statistics of each pixel, in memory that does not grow with each frame."""
    statistics = mm.Accumulator(("max", "mean", "std"), axis=())
    for frame in frames:
        statistics.update(frame)
    peak, background, noise = statistics.result()
    is_foreground = mm.max(peak - background, axis=-1) > 50
    print(f"camera loop: {mm.sum(is_foreground)} foreground pixels")
    print(f"camera loop: background noise {mm.mean(noise, where=~is_foreground[..., None]):.1f}")


def main() -> None:
    scene = dimmed(photograph())
    run_camera_loop(capture_frames(scene[:360, :480], 20))
    for name, shifts in [("still", [0, 0, 0, 0]), ("panning", [0, 4, 8, 12])]:
        frames = np.stack([scene[:360, shift : shift + 480] for shift in shifts])
        print(f"{name}: motion score {motion_score(frames):.1f}")
    for name, frame in [("before", scene), ("after", auto_contrast(scene))]:
        low, high = mm.minmax(frame, axis=(0, 1))
        print(f"{name} auto-contrast: RGB from {low} to {high}")


if __name__ == "__main__":
    main()
