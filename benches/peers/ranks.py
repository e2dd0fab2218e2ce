"""How whole commands scale with MPI ranks. Every run's JSON has to be that of one process.

On the CPU a rank has one thread, and the peer is one process with as many threads.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from workloads import regression

DATA = Path(__file__).resolve().parents[2] / "data"
TIMINGS = ("seconds", "models_per_second")


def write_jobs(folder: Path, on_gpu: bool) -> dict[str, tuple[str, str]]:
    """Each job's arguments, and those of the same job with next to nothing to share out."""
    shutil.copy(DATA / "volcano.asc.gz", folder)
    scenario = (DATA / "volcano.toml").read_text()
    spacing = "spacing = 3" if on_gpu else "spacing = 6"
    (folder / "hazard.toml").write_text(scenario.replace("spacing = 150", spacing))
    shutil.copy(DATA / "volcano.toml", folder)
    jobs = {"hazard": ("hazard hazard.toml -o maps", "hazard volcano.toml --steps 1 -o maps")}
    for name, terms, flags in [
        ("gmdh", 41 if on_gpu else 35, "--no-pruning"),
        ("gmdh-pruned", 56, "--criterion bic"),
    ]:
        header = ",".join([*(f"x{it}" for it in range(terms)), "y"])
        np.savetxt(folder / f"{name}.csv", regression(terms), delimiter=",", header=header)
        job = f"gmdh {name}.csv --target y --force {flags}"
        jobs[name] = (job, f"{job} --max-terms 1")
    return jobs


def run(command: str, folder: Path) -> tuple[float, dict[str, object]]:
    """The seconds by the clock on the wall, and the JSON without its own timings."""
    start = time.perf_counter()
    output = subprocess.check_output([*command.split(), "--json"], cwd=folder)
    seconds = time.perf_counter() - start
    return seconds, {key: it for key, it in json.loads(output).items() if key not in TIMINGS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="ferrowarp, built with --features mpi")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4, 8, 16])
    parser.add_argument("--only", nargs="+", default=["hazard", "gmdh", "gmdh-pruned"])
    flags = parser.parse_args()
    on_gpu, binary = flags.device == "gpu", flags.binary.resolve()
    device = "--device gpu" if on_gpu else "--device cpu --threads 1"

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        jobs = write_jobs(folder, on_gpu)
        for name in flags.only:
            job, idle = jobs[name]
            alone, want = run(f"{binary} {job} {device}", folder)
            print(f"{name}: {alone:.2f} s in one process", flush=True)
            for ranks in flags.ranks:
                launch = f"mpirun -n {ranks} --oversubscribe --bind-to none {binary}"
                seconds, got = run(f"{launch} {job} {device}", folder)
                if got != want:
                    raise SystemExit(f"{name} differs on {ranks} ranks")
                fixed, _ = run(f"{launch} {idle} {device}", folder)
                line = f"  {ranks} ranks: {seconds:.2f} s, {alone / seconds / ranks:.0%} efficient"
                line += f"; {fixed:.2f} s with no work"
                if not on_gpu:
                    threaded, _ = run(f"{binary} {job} --device cpu --threads {ranks}", folder)
                    line += f"; {threaded:.2f} s on as many threads"
                print(line, flush=True)


if __name__ == "__main__":
    main()
