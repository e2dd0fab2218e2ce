"""Times `route-city20k` in NetworKit and on ferrowarp's back ends.

    python benches/peers/routes_networkit.py target/release/ferrowarp

NetworKit finds all pairs, on all cores. Its time leaves out picking the queries' costs from them.
"""

import subprocess
import time

import networkit
import numpy as np
from graphs import lattice
from workloads import binary_argument, ferrowarp_speed, hashed

NAME = "route-city20k"
SIDE = 142
QUERIES = 1_000_000


def time_networkit() -> tuple[float, float]:
    """Its seconds, and the sum of the queries' costs."""
    city = lattice(SIDE)
    tails = np.repeat(np.arange(city.nodes), np.diff(city.starts))
    arcs = (city.costs.astype(np.float64), (tails.astype(np.uint64), city.heads.astype(np.uint64)))
    graph = networkit.GraphFromCoo(arcs, city.nodes, weighted=True, directed=True)
    start = time.perf_counter()
    all_pairs = networkit.distance.APSP(graph).run()
    seconds = time.perf_counter() - start
    high, low = np.divmod(hashed(0, np.arange(QUERIES)), 1 << 32)
    return seconds, all_pairs.getDistances(asarray=True)[high % city.nodes, low % city.nodes].sum()


def main() -> None:
    binary = binary_argument(__doc__)
    theirs, their_sum = time_networkit()
    print(f"{NAME}: NetworKit on {networkit.getMaxNumberOfThreads()} threads {theirs:.3f} s")
    has_gpu = subprocess.run([binary, "devices", "--device", "gpu"], capture_output=True)
    for device in ["cpu", "gpu"] if has_gpu.returncode == 0 else ["cpu"]:
        ours, our_sum = ferrowarp_speed(binary, NAME, device)
        if our_sum != their_sum:
            raise SystemExit(f"the sums differ, {our_sum} and {their_sum}")
        print(f"ferrowarp on the {device.upper()} {ours:.4f} s, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
