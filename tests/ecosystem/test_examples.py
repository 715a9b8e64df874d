"""Each example runs as a script and prints the expected values."""

import re
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

import minmax as mm

cbook = pytest.importorskip("matplotlib.cbook")
Image = pytest.importorskip("PIL.Image")

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not EXAMPLES.is_dir(), reason="the examples directory is missing"),
]


@pytest.fixture
def run_example(tmp_path):
    def run_example(name, *args, expected_status=0):
        command = [sys.executable, "-W", "error::RuntimeWarning", EXAMPLES / f"{name}.py", *args]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == expected_status, process.stderr
        return process.stderr if expected_status else process.stdout

    return run_example


def is_nonuniform_image(path):
    with Image.open(path) as image:
        return np.asarray(image).std() > 0


def test_demo_default_image_prints_percentiles(run_example, tmp_path):
    with Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as file:
        photo = np.asarray(file)
    dimmed = (photo * [0.35, 0.3, 0.25] + [40, 50, 70]).astype(np.uint8)
    output = run_example("demo")
    assert "range of each channel: [0 0 0] to [255 255 255]" in output  # hot and dead pixels
    assert "{} to {}".format(*np.percentile(dimmed, (1, 99), axis=(0, 1))) in output
    assert f"ISA: {mm.get_isa()}" in output
    assert is_nonuniform_image(tmp_path / "build/demo.png")


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.array([[300, 40000]], np.uint16), "[300] to [40000]"),
        (np.full((2, 2, 4), 9, np.uint8), "[9 9 9] to [9 9 9]"),
    ],
    ids=["16-bit gray", "flat RGBA"],
)
def test_demo_image_file_prints_range(run_example, tmp_path, pixels, expected):
    Image.fromarray(pixels).save(tmp_path / "input.png")
    assert expected in run_example("demo", "input.png")


def test_demo_missing_file_error_names_file(run_example):
    assert re.search(
        r"cannot read.*absent\.png", run_example("demo", "absent.png", expected_status=2)
    )


def test_camera_prints_motion_and_contrast(run_example):
    output = run_example("camera")
    assert "camera loop: 1600 foreground pixels" in output
    still, panning = map(float, re.findall(r"motion score (\S+)", output))
    assert still == 0 < panning
    assert "after auto-contrast: RGB from [0 0 0] to [255 255 255]" in output


def test_audio_meter_prints_levels(run_example, tmp_path):
    assert run_example("audio_meter").count("dBFS") == 12
    square = np.tile([-32768, 32767], 600)
    sine = 16384 * np.sin(np.arange(1200) * np.pi / 10)
    with wave.open(str(tmp_path / "tones.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.stack([square, sine], 1).astype(np.int16).tobytes())
    levels = re.findall(r"peak +(\S+) +rms +(\S+)", run_example("audio_meter", "tones.wav"))
    assert np.array(levels, float).tolist() == [[0, 0], [-6, -9]] * 12


def test_envelope_finds_peak(run_example, tmp_path):
    output = run_example("envelope")
    assert "100,000,000 points" in output
    assert "highest sample: 9000, under pixel 625" in output
    assert is_nonuniform_image(tmp_path / "envelope.png")


def test_calibration_per_channel_has_smaller_error(run_example):
    per_tensor, per_channel = map(float, re.findall(r"([\d.]+)%", run_example("calibration")))
    assert per_channel <= 0.2 < per_tensor  # half of one step in 255


def test_raster_prints_land_statistics(run_example, tmp_path):
    pytest.importorskip("dask.array")
    data = cbook.get_sample_data("topobathy.npz")
    grid = data["topo"]
    land = grid[grid > 0]
    output = run_example("raster")
    assert f"{land.size} of {grid.size} cells are land, {land.mean():.0f} m" in output
    northeast = grid[np.ix_(data["latitude"] >= 49, data["longitude"] >= 236)]
    northeast = northeast[northeast > 0]
    assert f"northeast: {northeast.size} land cells, mean {northeast.mean():.0f} m" in output
    assert f"highest: {land.max():.0f} m" in output
    assert is_nonuniform_image(tmp_path / "raster.png")
