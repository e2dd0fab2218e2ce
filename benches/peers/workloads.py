"""The named workloads of docs/performance.md, and ferrowarp's own times for them."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def hashed(stream: ArrayLike, index: ArrayLike) -> NDArray[np.uint64]:
    """SplitMix64's output for the states stream * 2**32 + index."""
    z = (np.asarray(stream, np.uint64) << np.uint64(32)) + np.asarray(index, np.uint64)
    z += np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)), dtype=np.uint64)


def uniform(stream: int, count: int) -> Floats:
    """The same as numbers in [0, 1), for the first indices."""
    bits = hashed(stream, np.arange(count))
    return np.asarray((bits >> np.uint64(11)) / 2.0**53, dtype=np.float64)


@dataclass(frozen=True)
class MapWorkload:
    name: str
    sample_count: int
    width: int
    height: int
    bounds: tuple[float, float, float, float]
    is_lon_lat: bool

    def samples(self) -> tuple[Floats, Floats, Floats]:
        """The x, the y and the value of each sample."""
        west, south, east, north = self.bounds
        a, b, noise = (uniform(stream, self.sample_count) for stream in (1, 2, 3))
        values = 100 + 20 * np.sin(6 * a) * np.cos(5 * b) + noise
        return west + (east - west) * a, south + (north - south) * b, values

    def cell_centers(self) -> tuple[Floats, Floats]:
        """The x and the y of each cell, row by row from the north-west."""
        west, south, east, north = self.bounds
        x, y = np.meshgrid(
            west + (np.arange(self.width) + 0.5) * (east - west) / self.width,
            north - (np.arange(self.height) + 0.5) * (north - south) / self.height,
        )
        return x.ravel(), y.ravel()


IDW = [
    MapWorkload("idw-city4", 4, 4800, 3200, (20, 43, 30, 49), is_lon_lat=True),
    MapWorkload("idw-geo1300", 1300, 1600, 1600, (20, 43, 30, 49), is_lon_lat=True),
    MapWorkload("idw-big100k", 100_000, 2048, 2048, (0, 0, 1e5, 1e5), is_lon_lat=False),
]


@dataclass(frozen=True)
class KrigingWorkload:
    """Ordinary kriging under an exponential model, whose range is in km for lon/lat."""

    name: str
    map: MapWorkload
    range: float
    neighbors: int | None
    has_variances: bool
    psill: float = 100.0
    nugget: float = 1.0


KRIGING = [
    KrigingWorkload("krige-geo1300", IDW[1], 200.0, neighbors=None, has_variances=False),
    KrigingWorkload("krige-geo1300-variance", IDW[1], 200.0, neighbors=None, has_variances=True),
    KrigingWorkload("krige-big100k-32", IDW[2], 5000.0, neighbors=32, has_variances=True),
]

EARTH_RADIUS_KM = 6371.0088


def regression(features: int) -> Floats:
    """The rows of a GMDH workload: its features, and then its target."""

    def noise(stream: int) -> Floats:
        return np.asarray(np.sqrt(12) * (uniform(stream, 1000) - 0.5), dtype=np.float64)

    columns = [noise(0)]
    for stream in range(1, features):
        columns.append(columns[-1] / 2 + np.sqrt(0.75) * noise(stream))
    return np.column_stack([*columns, 0.1 * np.sum(columns[::2], axis=0) + noise(1000)])


def binary_argument(description: str | None) -> Path:
    """The ferrowarp program that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", type=Path, help="the ferrowarp program")
    return Path(parser.parse_args().binary).resolve()


def median_seconds(job: Callable[[], object], runs: int) -> float:
    """The median time of a job, which the caller has warmed up."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def ferrowarp_speed(binary: Path, name: str, device: str, *flags: str) -> tuple[float, float]:
    """ferrowarp's seconds and checksum for a workload."""
    command = [str(binary), "experiment", "speed", "--only", name, "--device", device]
    output = subprocess.check_output([*command, "--budget", "600", "--json", *flags])
    [result] = json.loads(output)["workloads"]
    return result["seconds"], result["checksum"]
