"""Global and zonal statistics, and an overview, of a raster with a nodata value.

The raster is matplotlib's elevation grid of the Salish Sea, with the sea as nodata. Dask computes
the global statistics and the overview chunk by chunk: for a raster larger than memory, open it with
``dask.array.from_zarr`` instead.
"""

import dask.array as da
import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure

import minmax as mm

NODATA = -32768
ZONE_NAMES = ("southwest", "southeast", "northwest", "northeast")


def print_zonal_statistics(land: np.ndarray, latitudes: np.ndarray, longitudes: np.ndarray) -> None:
    """The zones are the quadrants around 49 N, 124 W. Any integer label image would serve."""
    zones = 2 * (latitudes[:, None] >= 49) + (longitudes >= 360 - 124)
    statistics = mm.reduce_groups(
        land, ("count", "mean", "median", "max"), zones, num_groups=len(ZONE_NAMES), nodata=NODATA
    )
    for name, cell_count, mean, median, maximum in zip(ZONE_NAMES, *statistics, strict=True):
        print(
            f"{name}: {cell_count} land cells, mean {mean:.0f} m, median {median:.0f} m, "
            f"maximum {maximum} m"
        )


def main() -> None:
    grid = cbook.get_sample_data("topobathy.npz")
    land = np.where(grid["topo"] > 0, grid["topo"], NODATA).astype(np.int16)
    raster = da.from_array(land, chunks=32)

    statistics = mm.reduce(raster, ("count", "mean", "max", "argmax"), nodata=NODATA)
    # The maximum of each 4 x 4 block. A block that has only nodata stays nodata.
    overview = raster
    for axis in (0, 1):
        overview = mm.reduce_bins(overview, "max", size=4, axis=axis, nodata=NODATA)
    (cell_count, mean, peak, index), overview = da.compute(statistics, overview)

    row, column = np.unravel_index(index, raster.shape)
    print(f"{cell_count} of {raster.size} cells are land, {mean:.0f} m high on average")
    print(
        f"highest: {peak} m at {grid['latitude'][row]:.2f} N, "
        f"{360 - grid['longitude'][column]:.2f} W"
    )
    print_zonal_statistics(land, grid["latitude"], grid["longitude"])

    figure = Figure(figsize=(8, 3), layout="constrained")
    images = {"raster": land, "highest of each 4 x 4": overview}
    for axes, (title, elevations) in zip(figure.subplots(1, 2), images.items(), strict=True):
        image = axes.imshow(
            np.ma.masked_equal(elevations, NODATA), origin="lower", vmin=0, vmax=peak
        )
        axes.set_title(title)
        axes.set_axis_off()
    figure.colorbar(image, label="meters")
    figure.savefig("raster.png")
    print("saved raster.png")


if __name__ == "__main__":
    main()
