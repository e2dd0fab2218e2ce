"""Compares `flow` with HiGHS: its answers on random networks, and its time on `flow-2000`.

    python benches/peers/flow_highs.py target/release/ferrowarp

HiGHS gets the linear program laid out. On `flow-2000` it finds what is delivered alone, by its
interior point method, which is its quickest there. ferrowarp runs on the CPU.
"""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, linprog
from scipy.sparse import csr_array
from workloads import Floats, binary_argument, ferrowarp_speed, hashed

NETWORKS = 600
TOLERANCE = 1e-7
UNBOUNDED = 3


@dataclass(frozen=True)
class Network:
    """The source is the first node, and the sink the last."""

    nodes: int
    tails: NDArray[np.int64]
    heads: NDArray[np.int64]
    gains: Floats
    capacities: Floats

    def excesses(self) -> csr_array:
        """The matrix that turns the arcs' flows into the nodes' excesses."""
        arcs = np.tile(np.arange(len(self.tails)), 2)
        values = np.concatenate([self.gains, -np.ones_like(self.gains)])
        shape = (self.nodes, len(self.tails))
        return csr_array((values, (np.concatenate([self.heads, self.tails]), arcs)), shape)

    def maximize(self, node: int, delivered: float | None, method: str) -> OptimizeResult:
        """The greatest excess at a node, perhaps among the flows that deliver an amount."""
        excesses = self.excesses()
        fixed = np.zeros(self.nodes - 2)
        if delivered is not None:
            fixed = np.append(fixed, delivered)
        return linprog(
            -excesses[[node]].toarray()[0],
            A_ub=excesses[[0]],
            b_ub=[0],
            A_eq=excesses[1 : 1 + len(fixed)],
            b_eq=fixed,
            bounds=np.column_stack([np.zeros_like(self.gains), self.capacities]),
            method=method,
            options={"presolve": False},
        )


def flow_2000() -> Network:
    tails, heads = np.indices((2000, 2000))
    high, low = np.divmod(hashed(tails, heads), 1 << 32)
    is_arc = (high % 100 < 5) & (tails != heads)
    gains, capacities = (800 + low[is_arc] % 200) / 1000, 1.0 + low[is_arc] // 200 % 100
    return Network(2000, tails[is_arc], heads[is_arc], gains, capacities)


def random_network(seed: int) -> Network:
    """It is plain, or loses, or has gain cycles, or ties. It has loops and parallel arcs."""
    random = np.random.default_rng(seed)
    nodes = int(random.integers(3, 120))
    arcs = int(nodes * random.choice([2, 4, 8, 30]))
    gains = [
        np.ones(arcs),
        random.uniform(0.5, 1, arcs),
        random.uniform(0.5, 1.1, arcs),
        random.choice([0.25, 0.5, 0.8, 1, 1.25], arcs),
    ][seed % 4]
    is_unlimited = random.random(arcs) < random.choice([0, 0.1])
    capacities = np.where(is_unlimited, np.inf, random.integers(0, 50, arcs))
    tails, heads = random.integers(0, nodes, (2, arcs))
    tails[0], heads[1] = 0, nodes - 1
    return Network(nodes, tails, heads, gains, capacities)


def by_highs(network: Network) -> tuple[float, float] | None:
    """What is delivered and sent, unless the flow is unbounded."""
    most = network.maximize(network.nodes - 1, None, "highs-ds")
    if most.status == UNBOUNDED:
        return None
    return -most.fun, network.maximize(0, -most.fun, "highs-ds").fun


def by_ferrowarp(binary: Path, network: Network, file: Path) -> tuple[float, float] | None:
    table = np.column_stack([network.tails, network.heads, network.gains, network.capacities])
    np.savetxt(file, table, "%.17g", ",", header="from,to,gain,capacity", comments="")
    command = [str(binary), "flow", str(file), "--from", "0", "--to", str(network.nodes - 1)]
    answer = json.loads(subprocess.run([*command, "--json"], capture_output=True).stdout)
    return None if answer["status"] == "unbounded" else (answer["delivered"], answer["sent"])


def compare_answers(binary: Path, file: Path) -> None:
    worst, unbounded = 0.0, 0
    for seed in range(NETWORKS):
        network = random_network(seed)
        ours, theirs = by_ferrowarp(binary, network, file), by_highs(network)
        if ours is None and theirs is None:
            unbounded += 1
        elif ours and theirs and np.allclose(ours, theirs, TOLERANCE, TOLERANCE):
            worst = max(worst, np.max(np.abs(np.subtract(ours, theirs)) / np.maximum(theirs, 1)))
        else:
            raise SystemExit(f"network {seed}: the answers differ, {ours} and {theirs}")
    print(f"{NETWORKS} networks agree to {worst:.1e}, and {unbounded} of them are unbounded")


def compare_times(binary: Path) -> None:
    network, start = flow_2000(), time.perf_counter()
    their_delivered = -network.maximize(network.nodes - 1, None, "highs-ipm").fun
    theirs = time.perf_counter() - start
    ours, delivered = ferrowarp_speed(binary, "flow-2000", "cpu")
    if not np.isclose(delivered, their_delivered, TOLERANCE, 0):
        raise SystemExit(f"flow-2000: the answers differ, {delivered} and {their_delivered}")
    print(
        f"flow-2000 HiGHS {theirs:.1f} s   ferrowarp {ours * 1e3:.1f} ms"
        f"   ratio {theirs / ours:.0f}   delivered {delivered:.6f}"
    )


if __name__ == "__main__":
    program = binary_argument(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        compare_answers(program, Path(folder) / "network.csv")
    compare_times(program)
