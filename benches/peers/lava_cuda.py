"""Times the lava workloads in plain CUDA and in ferrowarp, on the same GPU.

    python benches/peers/lava_cuda.py target/release/ferrowarp [path/to/etna2001.toml]

Needs CuPy. The peer has a thread for each cell, and replays its launches as a CUDA graph. It runs
once, after a warm-up of one replay.
"""

import argparse
import gzip
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

import cupy
import numpy as np
from numpy.typing import NDArray
from workloads import ferrowarp_speed

STEPS = 15_000
STEPS_A_REPLAY = 120
SECONDS_A_STEP = 30.0
CELL = 10.0
THREADS = 256

KERNELS = cupy.RawModule(
    code="""
#define T_VENT 1360.0
#define T_SOLID 1143.0
#define DRY -1e30
#define OWN_CELL int at = blockIdx.x * blockDim.x + threadIdx.x; \\
    if (at >= cells || !is_interior[at]) return; \\
    const int around[4] = {at - width, at - 1, at + 1, at + width};

extern "C" __global__ void pour(
    const int *vents, int count, const double *depth, double *lava, double *kelvin
) {
    int vent = blockIdx.x * blockDim.x + threadIdx.x;
    if (vent >= count) return;
    int at = vents[vent];
    lava[at] += *depth;
    kelvin[at] += (T_VENT - kelvin[at]) * *depth / lava[at];
}

extern "C" __global__ void find_levels(
    int cells, int width, const bool *is_interior, const double *ground, const double *lava,
    const double *kelvin, double *tops, double *levels
) {
    OWN_CELL
    tops[at] = ground[at] + lava[at];
    double level = DRY;
    if (lava[at] > 0) {
        double adherence = exp(log(12.0) * (T_VENT - kelvin[at]) * (1 / (T_VENT - T_SOLID)));
        if (lava[at] > adherence) {
            double sorted[5] = {ground[at] + adherence}, sum = lava[at] - adherence;
            for (int side = 0; side < 4; side++) {
                double top = ground[around[side]] + lava[around[side]];
                for (int place = 0; place <= side; place++) {
                    double lower = fmin(sorted[place], top);
                    top = fmax(sorted[place], top);
                    sorted[place] = lower;
                }
                sorted[side + 1] = top;
            }
            level = -DRY;
            for (int count = 1; count <= 5; count++) {
                sum += sorted[count - 1];
                level = fmin(level, sum * (1.0 / count));
            }
        }
    }
    levels[at] = level;
}

extern "C" __global__ void move_lava(
    int cells, int width, const bool *is_interior, double *ground, double *lava,
    const double *kelvin, const double *tops, const double *levels, double *next_kelvin,
    double relaxation, double cooling
) {
    OWN_CELL
    double depth = lava[at], excess_heat = 0;
    for (int other : around) {
        double inflow = relaxation * fmax(levels[other] - tops[at], 0.0);
        depth += inflow - relaxation * fmax(levels[at] - tops[other], 0.0);
        if (inflow > 0) excess_heat += inflow * (kelvin[other] - kelvin[at]);
    }
    if (depth <= 0) return;
    double per_depth = 1 / depth, mixed = kelvin[at] + excess_heat * per_depth;
    next_kelvin[at] = mixed * rcbrt(1 + cooling * mixed * mixed * mixed * per_depth);
    bool freezes = next_kelvin[at] <= T_SOLID;
    if (freezes) ground[at] += depth;
    lava[at] = freezes ? 0 : depth;
}
"""
)


@dataclass
class Eruption:
    heights: NDArray[np.float64]
    vents: NDArray[np.int64]
    daily_rates: list[float]
    initial_depth: float = 0.0
    relaxation: float = 1.0
    cooling: float = 5e-15


def plane(slope: float, every: int, rate: float, depth: float, cooling: float) -> Eruption:
    side = 4096
    heights = np.outer(slope * CELL * np.arange(side)[::-1], np.ones(side))
    along = np.arange(every // 2, side - 1, every)
    return Eruption(
        heights, (along[:, None] * side + along).ravel(), [rate] * 6, depth, 0.5, cooling
    )


def etna(scenario: Path) -> Eruption:
    keys = tomllib.loads(scenario.read_text())
    with gzip.open(scenario.parent / keys["dem"], "rt") as lines:
        header = {
            key.lower(): float(value) for key, value in (next(lines).split() for _ in range(6))
        }
        heights = np.loadtxt(lines)
    heights[heights == header["nodata_value"]] = np.nan
    [vent] = keys["vent"]
    row = len(heights) - 1 - int((vent["y"] - header["yllcorner"]) / CELL)
    column = int((vent["x"] - header["xllcorner"]) / CELL)
    return Eruption(heights, np.array([row * heights.shape[1] + column]), vent["rates"])


def time_cuda(eruption: Eruption, steps: int) -> tuple[float, float]:
    """The seconds, and the molten and solid volume at the end."""
    known = np.isfinite(eruption.heights)
    is_interior = np.zeros_like(known)
    is_interior[1:-1, 1:-1] = known[1:-1, 1:-1] & known[:-2, 1:-1] & known[2:, 1:-1]
    is_interior[1:-1, 1:-1] &= known[1:-1, :-2] & known[1:-1, 2:]
    bare = cupy.asarray(np.nan_to_num(eruption.heights))
    ground, tops, levels = bare.copy(), bare.copy(), cupy.full_like(bare, -1e30)
    lava, kelvins = (
        cupy.asarray(is_interior * eruption.initial_depth),
        cupy.full((2, bare.size), 1360.0),
    )
    vents, depth = cupy.asarray(eruption.vents, cupy.int32), cupy.zeros(1)
    grid = (bare.size, bare.shape[1], cupy.asarray(is_interior), ground, lava)
    physics = (eruption.relaxation, eruption.cooling * SECONDS_A_STEP)
    cupy.cuda.Device().synchronize()

    def launch(name: str, threads: int, arguments: tuple[object, ...]) -> None:
        KERNELS.get_function(name)((-(-threads // THREADS),), (THREADS,), arguments)

    KERNELS.compile()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        for step in range(STEPS_A_REPLAY):
            now, later = kelvins[step % 2], kelvins[1 - step % 2]
            launch("pour", len(vents), (vents, len(vents), depth, lava, now))
            launch("find_levels", bare.size, (*grid, now, tops, levels))
            launch("move_lava", bare.size, (*grid, now, tops, levels, later, *physics))
        graph, start = stream.end_capture(), time.perf_counter()
        for step in range(0, steps, STEPS_A_REPLAY):
            rate = eruption.daily_rates[int(step * SECONDS_A_STEP / 86_400)]
            depth.fill(rate * SECONDS_A_STEP / CELL**2)
            graph.launch(stream)
        stream.synchronize()
        return time.perf_counter() - start, (ground - bare + lava).sum().item() * CELL**2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the ferrowarp program")
    parser.add_argument("etna", type=Path, nargs="?", help="the scenario of Etna in 2001")
    given = parser.parse_args()
    eruptions = {
        "lava-dense-4096": plane(0.02, 16, 0.1, 10.0, 2e-16),
        "lava-few-4096": plane(0.1, 1024, 2.0, 0.0, 5e-15),
    } | ({"lava-etna2001": etna(given.etna)} if given.etna else {})
    data = ["--data", str(given.etna)] if given.etna else []

    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    for name, eruption in eruptions.items():
        time_cuda(eruption, STEPS_A_REPLAY)
        theirs, their_volume = time_cuda(eruption, STEPS)
        ours, our_volume = ferrowarp_speed(given.binary.resolve(), name, "gpu", *data)
        if not abs(our_volume / their_volume - 1) < 1e-6:
            raise SystemExit(f"{name}: the volumes differ, {our_volume} and {their_volume}")
        print(
            f"{name:16} plain CUDA {theirs:7.4f} s   ferrowarp {ours:7.4f} s"
            f"   ratio {theirs / ours:5.1f}   volume {our_volume:.12g}"
        )


if __name__ == "__main__":
    main()
