"""Times each command at a usual size and at ten times that, with its peak memory.

python3 benches/scaling.py target/release/ferrowarp [--device gpu]
"""

import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def write(name: str, header: str, rows: Iterable[str]) -> str:
    with open(name, "w") as file:
        file.write(header + "\n")
        file.writelines(row + "\n" for row in rows)
    return name


def lattice(nodes: int) -> Iterator[tuple[int, int]]:
    side = math.isqrt(nodes)
    for node in range(1, nodes):
        if node % side:
            yield node - 1, node
        if node >= side:
            yield node - side, node


def roads(nodes: int) -> str:
    rows = (
        f"{a},{b},{random.randint(1, 99)},0.999,{random.randint(1, 99)}" for a, b in lattice(nodes)
    )
    return write("roads.csv", "from,to,cost,gain,capacity", rows) + " --undirected"


def queries(count: int) -> str:
    rows = (f"{random.randrange(2500)},{random.randrange(2500)}" for _ in range(count))
    return write("queries.csv", "from,to", rows)


def samples(count: int) -> str:
    places = ((random.random(), random.random()) for _ in range(count))
    return write(
        "samples.csv",
        "x,y,v",
        (f"{x},{y},{math.sin(9 * x) + y + random.random()}" for x, y in places),
    )


def readings(years: int) -> str:
    days = (
        f"{2000 + y}-{m + 1}-{d + 1}" for y in range(years) for m in range(12) for d in range(28)
    )
    rows = (
        f"{s % 4},{s // 4},{day} {h}:00,{random.random()}"
        for day in days
        for h in range(24)
        for s in range(12)
    )
    return write("readings.csv", "x,y,t,v", rows)


def regression(count: int) -> str:
    rows = (",".join(f"{random.random():.5f}" for _ in range(16)) for _ in range(count))
    return write("regression.csv", ",".join("yabcdefghijklmno"), rows)


def scenario(rows: int, spacing: float = 100) -> str:
    plane = f"[plane]\nrows = {rows}\ncols = 500\ncell = 10\nslope = 0.1"
    vent = "[[vent]]\nx = 2500\ny = 2500\nrate = 20\nduration = 9000"
    hazard = f"[hazard]\nspacing = {spacing}\nbounds = [2000, 2000, 3000, 3000]"
    kinds = "[[hazard.class]]\nrate = 20\nduration = 9000"
    return write("scenario.toml", "steps = 400", [plane, vent, hazard, kinds])


def grid(buses: int) -> str:
    kinds = [3] + [2 if bus % 5 == 0 else 1 for bus in range(1, buses)]
    tables = {
        "bus": (f"{bus + 1} {kind} 10 3 0 0 1 1 0 110 1 1.1 0.9" for bus, kind in enumerate(kinds)),
        "gen": (f"{bus + 1} 50 0 99 -99 1.02 100 1 99 0" for bus in range(0, buses, 5)),
        "branch": (f"{a + 1} {b + 1} 0.0001 0.02 0 80 0 0 0 0 1" for a, b in lattice(buses)),
    }
    parts = (f"mpc.{name} = [\n" + "\n".join(rows) + "\n];" for name, rows in tables.items())
    return write("grid.m", "mpc.baseMVA = 100;", parts)


# What grows, its usual count, and the command for a count. Some use the outputs of earlier ones.
JOBS: list[tuple[str, int, Callable[[int], str]]] = [
    ("nodes", 100_000, lambda n: f"generate --nodes {n} --probability {10 / n} -o out.csv"),
    ("nodes", 200_000, lambda n: f"path {roads(n)} --from 0 -o out.csv"),
    ("queries", 100_000, lambda n: f"route {roads(2500)} --queries {queries(n)} -o out.csv"),
    ("costs", 4_000_000, lambda n: f"matrix {roads(math.isqrt(n))} -o out.npy"),
    ("nodes", 10_000, lambda n: f"flow {roads(n)} --from 0 --to {n - 1} -o out.csv"),
    ("cells", 1_000_000, lambda n: f"idw {samples(300)} --size 1000x{n // 1000} -o out.tif"),
    ("samples", 100_000, lambda n: f"idw {samples(n)} --neighbors 12 --cross-validate"),
    ("years", 2, lambda n: f"idw {readings(n)} --time t --aggregate month --size 200x200"),
    ("samples", 5_000, lambda n: f"variogram {samples(n)}"),
    (
        "samples",
        50_000,
        lambda n: f"krige {samples(n)} --psill 1 --range 0.3 --neighbors 16 --cross-validate",
    ),
    ("cells", 1_000_000, lambda n: f"lava {scenario(n // 500)} -o flow"),
    ("vents", 100, lambda n: f"hazard {scenario(5000, 1000 / math.sqrt(n))} -o hazard"),
    (
        "members",
        8,
        lambda n: (
            f"calibrate {scenario(20_000)} --compare flow/thickness.tif "
            f"--population {n} --generations 4"
        ),
    ),
    ("buses", 5_000, lambda n: f"powerflow {grid(n)} -o solved"),
    ("members", 10_000, lambda n: f"powerflow {grid(100)} --monte-carlo {n} -o out.csv"),
    ("outages", 180, lambda n: f"contingency {grid(1000)} --branches 1-{n} -o out.csv"),
    ("buses", 20_000, lambda n: f"ybus {grid(n)} -o out.mtx"),
    ("buses", 20_000, lambda n: f"jacobian {grid(n)} -o out.mtx"),
    ("rows", 50_000, lambda n: f"gmdh {regression(n)} --target y -o model.json"),
    ("rows", 50_000, lambda n: f"predict model.json {regression(n)} -o out.csv"),
]


def measure(command: list[str]) -> tuple[float, float]:
    """The seconds and the peak megabytes of a run."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    binary, flags = str(Path(sys.argv[1]).resolve()), sys.argv[2:]
    random.seed(1)
    print("| Command | Usual size | Seconds | At 10× | MB | At 10× |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as launcher:
        os.chdir(folder)
        # A child's peak memory starts at its parent's, so one that stays small starts the commands.
        launcher.submit(os.getcwd).result()
        for noun, count, job in JOBS:
            figures = []
            for size in (count, 10 * count):
                arguments = job(size).split()
                figures.append(min(launcher.map(measure, [[binary, *arguments, *flags]] * 3)))
            (seconds, megabytes), (more_seconds, more_megabytes) = figures
            print(
                f"| `{arguments[0]}` | {count:,} {noun} | {seconds:.2f} | {more_seconds:.2f} "
                f"| {megabytes:.0f} | {more_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
