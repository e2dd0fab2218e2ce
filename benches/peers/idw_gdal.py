"""Times gdal_grid and ferrowarp's CPU back end as whole commands, from CSV to GeoTIFF.

    python benches/peers/idw_gdal.py target/release/ferrowarp

Needs Debian's gdal-bin. Both use every core. gdal_grid knows no great circles, so each workload's
coordinates count as planar, and the largest runs on a coarser grid so that gdal_grid ends.
"""

import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from workloads import IDW, Floats, MapWorkload, binary_argument, median_seconds

RUNS = 3

LAYER = """<OGRVRTDataSource><OGRVRTLayer name="samples">
<SrcDataSource>samples.csv</SrcDataSource>
<GeometryField encoding="PointFromColumns" x="x" y="y" z="value"/>
</OGRVRTLayer></OGRVRTDataSource>"""


@dataclass(frozen=True)
class Mode:
    name: str
    gdal_flags: str
    our_flags: str
    tolerance: float


# With SIMD on, gdal_grid computes power 2 in f32, whatever its output type.
F64 = Mode("f64", "-a invdist:power=2 --config GDAL_USE_AVX NO --config GDAL_USE_SSE NO", "", 1e-9)
F32 = Mode("f32", "-a invdist:power=2", "--precision f32", 1e-2)
POWER_3 = Mode("f64, power 3", "-a invdist:power=3", "--power 3", 1e-9)
NEAREST = Mode(
    "f64, 12 neighbours",
    "-a invdistnn:power=2:radius=1000:max_points=12",
    "--neighbors 12 --radius 1000",
    1e-9,
)

CITY4, GEO1300, BIG100K = IDW
COARSE_BIG100K = replace(BIG100K, width=256, height=256)
CASES = [
    (CITY4, F64),
    (GEO1300, F64),
    (COARSE_BIG100K, F64),
    (GEO1300, F32),
    (replace(GEO1300, width=400, height=400), POWER_3),
    (BIG100K, NEAREST),
]


def read_raster(path: Path) -> Floats:
    raw = path.with_suffix(".raw")
    subprocess.run(["gdal_translate", "-q", "-of", "ENVI", "-ot", "Float64", path, raw], check=True)
    return np.fromfile(raw, dtype=np.float64)


def compare(binary: Path, workload: MapWorkload, mode: Mode, folder: Path) -> str:
    table = np.column_stack(workload.samples())
    np.savetxt(folder / "samples.csv", table, "%.17g", ",", header="x,y,value", comments="")
    (folder / "samples.vrt").write_text(LAYER)
    west, south, east, north = workload.bounds
    size = f"{workload.width}x{workload.height}"

    theirs = (
        f"gdal_grid -q {mode.gdal_flags} --config GDAL_NUM_THREADS ALL_CPUS"
        f" -ot Float{'32' if mode is F32 else '64'} -txe {west} {east} -tye {north} {south}"
        f" -outsize {workload.width} {workload.height} samples.vrt theirs.tif"
    ).split()
    ours = [str(binary)] + (
        f"idw samples.csv {mode.our_flags} --device cpu --size {size}"
        f" --bounds {west},{south},{east},{north} -o ours.tif"
    ).split()

    def seconds(command: list[str]) -> float:
        return median_seconds(lambda: subprocess.check_output(command, cwd=folder), RUNS)

    their_seconds, our_seconds = seconds(theirs), seconds(ours)
    ratios = read_raster(folder / "theirs.tif") / read_raster(folder / "ours.tif")
    difference = np.abs(ratios - 1).max()
    if not difference <= mode.tolerance:
        raise SystemExit(f"{workload.name}, {mode.name}: the maps differ by {difference}")
    return (
        f"{workload.name:12} {size:10} {mode.name:19} gdal_grid {their_seconds:7.3f} s"
        f"   ferrowarp {our_seconds:6.3f} s   ratio {their_seconds / our_seconds:5.1f}"
        f"   greatest difference {difference:.0e}"
    )


def main() -> None:
    binary = binary_argument(__doc__)
    for workload, mode in CASES:
        with tempfile.TemporaryDirectory() as folder:
            print(compare(binary, workload, mode, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
