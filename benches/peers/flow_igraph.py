"""Times plain maximum flow in igraph and on ferrowarp's CPU back end.

    python benches/peers/flow_igraph.py target/release/ferrowarp

igraph gets the network in memory, and finds the flow on each arc. ferrowarp's time is the whole
command, which also reads a DIMACS file and checks its answer.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import igraph
import numpy as np
from numpy.typing import NDArray
from workloads import binary_argument, hashed, median_seconds

RUNS = 3
SOURCE, SINK, FIRST = 0, 1, 2

Nodes = NDArray[np.int64]
# A row for each arc: its tail, its head and its capacity.
Arcs = NDArray[np.int64]


def with_ends(tails: Nodes, heads: Nodes, inlets: Nodes, outlets: Nodes) -> Arcs:
    """Gives the arcs capacities from 1 to 100, and those from the source and to the sink 300."""
    capacities = 1 + (hashed(tails, heads) % 100).astype(np.int64)
    arcs = np.column_stack([tails + FIRST, heads + FIRST, capacities])
    first = [[SOURCE, FIRST + inlet, 300] for inlet in inlets]
    last = [[FIRST + outlet, SINK, 300] for outlet in outlets]
    return np.vstack([arcs, first, last])


def mesh() -> Arcs:
    """500 by 500, from its left side to its right."""
    nodes = np.arange(500 * 500).reshape(500, 500)
    before = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    after = np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])
    return with_ends(np.r_[before, after], np.r_[after, before], nodes[:, 0], nodes[:, -1])


def uniform(nodes: int, degree: int) -> Arcs:
    """Random arcs, from one fifth of the nodes to another."""
    tails = np.repeat(np.arange(nodes), degree)
    heads = (hashed(1, np.arange(len(tails))) % nodes).astype(np.int64)
    return with_ends(tails, heads, np.arange(0, nodes, 5), np.arange(1, nodes, 5))


def compare(binary: Path, name: str, arcs: Arcs, file: Path) -> None:
    nodes = int(arcs[:, :2].max()) + 1
    header = f"p max {nodes} {len(arcs)}\nn {SOURCE + 1} s\nn {SINK + 1} t"
    np.savetxt(file, arcs + [1, 1, 0], "a %d %d %d", header=header, comments="")
    command = [str(binary), "flow", str(file), "--device", "cpu"]
    graph, capacities = igraph.Graph(nodes, arcs[:, :2], directed=True), arcs[:, 2].tolist()

    delivered = json.loads(subprocess.check_output([*command, "--json"]))["delivered"]
    if delivered != graph.maxflow(SOURCE, SINK, capacities).value:
        raise SystemExit(f"{name}: the answers differ")
    ours = median_seconds(lambda: subprocess.check_output(command), RUNS)
    theirs = median_seconds(lambda: graph.maxflow(SOURCE, SINK, capacities), RUNS)
    print(f"{name:7} {len(arcs):8} arcs   igraph {theirs:6.2f} s   ferrowarp {ours:6.2f} s")


if __name__ == "__main__":
    program = binary_argument(__doc__)
    networks = {"mesh": mesh(), "sparse": uniform(250_000, 5), "dense": uniform(10_000, 500)}
    with tempfile.TemporaryDirectory() as folder:
        for key, network in networks.items():
            compare(program, key, network, Path(folder) / "network.max")
