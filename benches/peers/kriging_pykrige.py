"""Times PyKrige and ferrowarp's CPU back end on the same cores, and compares their maps.

    python benches/peers/kriging_pykrige.py target/release/ferrowarp

Needs pykrige. It always gives variances, and holds every cell's distance to every sample, so the
workloads are cut down until it fits in 8 GB. ferrowarp is timed as a whole command.
"""

import json
import math
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from pykrige.ok import OrdinaryKriging
from workloads import (
    EARTH_RADIUS_KM,
    KRIGING,
    Floats,
    KrigingWorkload,
    binary_argument,
    median_seconds,
)

RUNS = 3

_, GLOBAL, LOCAL = KRIGING
CASES = [
    replace(GLOBAL, map=replace(GLOBAL.map, width=200, height=200)),
    replace(LOCAL, map=replace(LOCAL.map, sample_count=5000, width=458, height=458)),
]


def pykrige(workload: KrigingWorkload) -> tuple[float, Floats]:
    """PyKrige's seconds, and its predictions and variances."""
    is_lon_lat = workload.map.is_lon_lat
    # Its exponential range is three times gstat's, and in degrees on the globe.
    reach = 3 * (math.degrees(workload.range / EARTH_RADIUS_KM) if is_lon_lat else workload.range)
    model = {"psill": workload.psill, "range": reach, "nugget": workload.nugget}
    kind = "geographic" if is_lon_lat else "euclidean"
    # Its quickest back end for each kind of job.
    backend = "C" if workload.neighbors else "vectorized"
    samples, cells = workload.map.samples(), workload.map.cell_centers()

    start = time.perf_counter()
    solver = OrdinaryKriging(*samples, "exponential", model, coordinates_type=kind)
    maps = solver.execute("points", *cells, backend=backend, n_closest_points=workload.neighbors)
    return time.perf_counter() - start, np.concatenate(maps)


def ferrowarp(binary: Path, workload: KrigingWorkload, folder: Path) -> tuple[float, Floats]:
    grid = workload.map
    header = "lon,lat,value" if grid.is_lon_lat else "x,y,value"
    table = np.column_stack(grid.samples())
    np.savetxt(folder / "samples.csv", table, "%.17g", ",", header=header, comments="")
    command = [str(binary)] + (
        f"krige samples.csv --device cpu --size {grid.width}x{grid.height} --print-grid --json"
        f" --bounds {','.join(map(str, grid.bounds))} --model exponential --psill {workload.psill}"
        f" --range {workload.range} --nugget {workload.nugget}"
        f" --neighbors {workload.neighbors or grid.sample_count}"
    ).split()
    answer = json.loads(subprocess.check_output(command, cwd=folder))
    seconds = median_seconds(lambda: subprocess.check_output(command, cwd=folder), RUNS)
    return seconds, np.ravel([answer["grid"], answer["variance_grid"]])


def main() -> None:
    binary = binary_argument(__doc__)
    for workload in CASES:
        with tempfile.TemporaryDirectory() as folder:
            ours, our_maps = ferrowarp(binary, workload, Path(folder))
        theirs, their_maps = min((pykrige(workload) for _ in range(RUNS)), key=lambda it: it[0])
        difference = np.abs(their_maps / our_maps - 1).max()
        if not difference <= 1e-8:
            raise SystemExit(f"{workload.name}: the maps differ by {difference}")
        grid = workload.map
        print(
            f"{workload.name:22} {grid.sample_count} samples, {grid.width}x{grid.height}"
            f"   PyKrige {theirs:6.2f} s   ferrowarp {ours:6.3f} s   ratio {theirs / ours:5.1f}"
            f"   greatest difference {difference:.0e}",
            flush=True,
        )


if __name__ == "__main__":
    main()
