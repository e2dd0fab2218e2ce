"""Times the power workloads in lightsim2grid and in ferrowarp.

    python benches/peers/power_lightsim.py target/release/ferrowarp DATA [--device gpu]

DATA is a folder with MATPOWER's case2383wp.m and case9241pegase.m, which may be gzipped. The peer
has every core, and runs its Newton-Raphson and its fast decoupled method, both with KLU. Each side
gets the case in memory, and for a batch its solved voltages too.
"""

import argparse
import gzip
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from lightsim2grid.lightsim2grid_cpp import AlgorithmType, ContingencyAnalysisCPP, InjectionSweepCPP
from lightsim2grid.network import init_from_matpower
from workloads import ferrowarp_speed, median_seconds

# The peer's tolerance is in MVA, on a base of 100.
TOLERANCE = 1e-6
METHODS = {"NRSing_KLU": 10, "FDPF_XB_KLU": 60}
LOAD_MEMBERS = 10_000

# The peer has no type information.
Grid = Any
Voltages = Any
Timer = Callable[[Grid, Voltages, str], tuple[float, float]]


def read_case(folder: Path, name: str) -> tuple[Grid, Voltages]:
    """A case that is bare tables, and its starting voltages."""
    path = next(folder.rglob(f"{name}.m*"))
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    case: dict[str, Any] = {"version": "2", "baseMVA": 100.0}
    for table, rows in re.findall(
        r"mpc\.(bus|gen|branch) = \[(.*?)\]", data.decode("latin1"), re.S
    ):
        case[table] = np.loadtxt(rows.replace(";", "").splitlines())
    start = case["bus"][:, 7] * np.exp(1j * np.radians(case["bus"][:, 8]))
    return init_from_matpower(case), start


def one_solve(grid: Grid, start: Voltages, method: str) -> tuple[float, float]:
    def solve() -> Voltages:
        return grid.ac_pf(start.copy(), METHODS[method], TOLERANCE)

    lowest = np.abs(solve()).min()
    return median_seconds(solve, 11), lowest


def first_solve(grid: Grid, start: Voltages, method: str) -> tuple[float, float]:
    """The best of some solves, each on a copy that has analysed nothing yet."""
    best = np.inf
    for fresh in [grid.copy() for _ in range(7)]:
        began = time.perf_counter()
        voltages = fresh.ac_pf(start.copy(), METHODS[method], TOLERANCE)
        best = min(best, time.perf_counter() - began)
    return best, np.abs(voltages).min()


def timed_batch(batch: Grid, method: str, solve: Callable[[], object]) -> tuple[float, float]:
    batch.change_algorithm(getattr(AlgorithmType, method))
    batch.nb_thread = os.cpu_count()
    start = time.perf_counter()
    solve()
    return time.perf_counter() - start, batch.nb_converged()


def outages(grid: Grid, start: Voltages, method: str) -> tuple[float, float]:
    base = grid.ac_pf(start.copy(), METHODS[method], TOLERANCE)
    batch = ContingencyAnalysisCPP(grid)
    batch.add_all_n1()
    return timed_batch(batch, method, lambda: batch.compute(base, METHODS[method], TOLERANCE))


def random_loads(grid: Grid, start: Voltages, method: str) -> tuple[float, float]:
    base = grid.ac_pf(start.copy(), METHODS[method], TOLERANCE)
    loads = list(grid.get_loads())
    factors = np.random.default_rng(1).uniform(0.9, 1.1, (LOAD_MEMBERS, len(loads)))
    arguments = (
        np.tile([unit.target_p_mw for unit in grid.get_generators()], (LOAD_MEMBERS, 1)),
        np.zeros((LOAD_MEMBERS, 0)),
        factors * [load.target_p_mw for load in loads],
        factors * [load.target_q_mvar for load in loads],
        base,
        METHODS[method],
        TOLERANCE,
    )
    batch = InjectionSweepCPP(grid)
    return timed_batch(batch, method, lambda: batch.compute_Vs(*arguments))


WORKLOADS: dict[str, tuple[str, Timer]] = {
    "power-2383-first": ("case2383wp", first_solve),
    "power-9241-first": ("case9241pegase", first_solve),
    "power-2383-one": ("case2383wp", one_solve),
    "power-9241-one": ("case9241pegase", one_solve),
    "power-2383-loads": ("case2383wp", random_loads),
    "power-2383-n1": ("case2383wp", outages),
    "power-9241-n1": ("case9241pegase", outages),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the ferrowarp program")
    parser.add_argument("data", type=Path, help="the folder with the cases")
    parser.add_argument("--device", default="cpu", help="ferrowarp's")
    parser.add_argument("--only", nargs="+", default=list(WORKLOADS), help="some workloads")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), help="some of the peer's")
    flags = parser.parse_args()
    for name in flags.only:
        case, timer = WORKLOADS[name]
        ours, checksum = ferrowarp_speed(flags.binary, name, flags.device, "--data", flags.data)
        print(f"{name}: ferrowarp {ours:.4g} s, checksum {checksum:.9g}", flush=True)
        for method in flags.methods:
            grid, start = read_case(flags.data, case)
            grid.change_algorithm(getattr(AlgorithmType, method))
            theirs, checksum = timer(grid, start, method)
            print(f"  {method} {theirs:.4g} s, checksum {checksum:.9g}, ratio {theirs / ours:.3g}")


if __name__ == "__main__":
    main()
