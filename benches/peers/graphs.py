"""The networks of the named workloads, and the comparison that their peers share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from workloads import ferrowarp_speed, hashed

Integers = NDArray[np.int32]


@dataclass(frozen=True)
class Graph:
    """The arcs of node u are starts[u]:starts[u + 1]."""

    starts: Integers
    heads: Integers
    costs: Integers

    @property
    def nodes(self) -> int:
        return len(self.starts) - 1


def from_rows(
    is_arc: NDArray[np.bool_], heads: NDArray[np.generic], costs: NDArray[np.generic]
) -> Graph:
    """Each argument has a row for each node, and a column for each arc that it may have."""
    starts = np.concatenate([[0], is_arc.sum(axis=1).cumsum()])
    return Graph(*(column.astype(np.int32) for column in (starts, heads[is_arc], costs[is_arc])))


def lattice(side: int) -> Graph:
    tails = np.arange(side * side)[:, None]
    rows, columns = np.divmod(tails, side)
    is_arc = np.hstack([rows > 0, columns > 0, columns < side - 1, rows < side - 1])
    heads = (tails + np.array([-side, -1, 1, side])).clip(0)
    return from_rows(is_arc, heads, 1 + hashed(tails, heads) % 1000)


def lattice1000() -> Graph:
    return lattice(1000)


def uniform22() -> Graph:
    nodes = 1 << 22
    high, low = np.divmod(hashed(np.arange(nodes)[:, None], np.arange(16)), 1 << 32)
    return from_rows(np.ones(high.shape, bool), high % nodes, 1 + low % 255)


def dense10k() -> Graph:
    tails, heads = np.indices((10_000, 10_000))
    high, low = np.divmod(hashed(tails, heads), 1 << 32)
    return from_rows((high % 100 < 24) & (tails != heads), heads, 1 + low % 1000)


def compare(
    binary: Path, device: str, peer: str, time_peer: Callable[[Graph], tuple[float, float]]
) -> None:
    """`time_peer` gives its seconds, and the sum of the finite distances from node 0."""
    for build in (lattice1000, uniform22, dense10k):
        name = f"sssp-{build.__name__}"
        theirs, their_sum = time_peer(build())
        ours, our_sum = ferrowarp_speed(binary, name, device)
        if our_sum != their_sum:
            raise SystemExit(f"{name}: the sums differ, {our_sum} and {their_sum}")
        print(
            f"{name:17} {peer} {theirs * 1e3:9.3f} ms   ferrowarp {ours * 1e3:9.3f} ms"
            f"   ratio {theirs / ours:5.1f}   sum {our_sum:.0f}"
        )
