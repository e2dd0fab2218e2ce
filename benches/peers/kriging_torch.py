"""Times the kriging workloads in PyTorch and in ferrowarp, on the same GPU, both in f64.

    python benches/peers/kriging_torch.py target/release/ferrowarp

Needs torch, pykeops and scipy. The peer takes the quickest route that we know for each workload:
KeOps for sums, cuSOLVER and cuBLAS for systems, and fused kernels for covariances. Both sides
factor in every run. The peer's neighbours come from SciPy's k-d tree, which is timed apart.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from idw_keops import positions
from pykeops.torch import LazyTensor
from scipy.spatial import KDTree
from workloads import (
    EARTH_RADIUS_KM,
    KRIGING,
    KrigingWorkload,
    binary_argument,
    ferrowarp_speed,
    median_seconds,
)

RUNS = 5
# Cells at a time: enough to fill the card.
BATCH = 1 << 17


class Peer:
    """Each solve method returns the predictions, plus the variances if the workload has any."""

    def __init__(self, workload: KrigingWorkload) -> None:
        x, y, values = workload.map.samples()
        self.workload = workload
        self.samples = positions(x, y, workload.map.is_lon_lat)
        self.cells = positions(*workload.map.cell_centers(), workload.map.is_lon_lat)
        self.terms = torch.as_tensor(np.column_stack([values, np.ones_like(x)]), device="cuda")
        self.fused = torch.compile(self.covariances, dynamic=False)
        self.search_seconds = 0.0

    def covariances(self, rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        axes = range(rows.shape[-1])
        squares = [(rows[..., :, None, it] - columns[..., None, :, it]).square() for it in axes]
        return self.decay(sum(squares[1:], squares[0]).sqrt())

    def decay(self, chords: torch.Tensor) -> torch.Tensor:
        if self.workload.map.is_lon_lat:
            chords = 2 * EARTH_RADIUS_KM * (chords / 2).asin()
        return self.workload.psill * (chords * (-1 / self.workload.range)).exp()

    def factor(self, samples: torch.Tensor) -> torch.Tensor:
        system = self.fused(samples, samples)
        system.diagonal(dim1=-2, dim2=-1).add_(self.workload.nugget)
        return torch.linalg.cholesky_ex(system).L

    def estimate(
        self, crossed: torch.Tensor, explained: torch.Tensor, terms: torch.Tensor
    ) -> torch.Tensor:
        """From whitened covariances (times the terms, and squared) and the whitened terms."""
        values, ones = terms.unbind(-1)
        multiplier = (1 - crossed[..., 1]) / ones.square().sum(-1)
        prediction = crossed[..., 0] + multiplier * (ones * values).sum(-1)
        sill = self.workload.psill + self.workload.nugget
        return prediction + sill - explained + multiplier * (1 - crossed[..., 1])

    def solve_predictions(self) -> torch.Tensor:
        for_values, for_ones = torch.cholesky_solve(self.terms, self.factor(self.samples)).unbind(1)
        mean = for_values.sum() / for_ones.sum()
        weights = LazyTensor((for_values - mean * for_ones)[None, :, None])
        gaps = LazyTensor(self.cells[:, None, :]).sqdist(LazyTensor(self.samples[None, :, :]))
        return mean + (self.decay(gaps.sqrt()) * weights).sum(dim=1)[:, 0]

    def solve_with_variances(self) -> torch.Tensor:
        lower = self.factor(self.samples)
        identity = torch.eye(len(lower), dtype=lower.dtype, device="cuda")
        inverse = torch.linalg.solve_triangular(lower, identity, upper=False)
        terms, parts = inverse @ self.terms, []
        for cells in self.cells.chunk(20):
            whitened = self.fused(cells, self.samples) @ inverse.T
            explained = torch.linalg.vector_norm(whitened, dim=1).square()
            parts.append(self.estimate(whitened @ terms, explained, terms))
        return torch.cat(parts)

    def solve_neighborhoods(self, neighbors: torch.Tensor) -> torch.Tensor:
        parts = []
        for own, cells in zip(neighbors.split(BATCH), self.cells.split(BATCH), strict=True):
            samples = self.samples[own]
            right = torch.cat([self.terms[own], self.fused(samples, cells[:, None, :])], dim=2)
            whitened = torch.linalg.solve_triangular(self.factor(samples), right, upper=False)
            products = (whitened * whitened[..., 2:]).sum(dim=1)
            parts.append(self.estimate(products, products[:, 2], whitened[..., :2]))
        return torch.cat(parts)

    def solver(self) -> Callable[[], torch.Tensor]:
        if self.workload.neighbors is None:
            has_variances = self.workload.has_variances
            return self.solve_with_variances if has_variances else self.solve_predictions
        tree, cells = KDTree(self.samples.cpu().numpy()), self.cells.cpu().numpy()
        start = time.perf_counter()
        _, found = tree.query(cells, self.workload.neighbors, workers=-1)
        self.search_seconds = time.perf_counter() - start
        neighbors = torch.as_tensor(found, device="cuda")
        return lambda: self.solve_neighborhoods(neighbors)


def compare(binary: Path, workload: KrigingWorkload) -> str:
    peer = Peer(workload)
    solve = peer.solver()
    their_checksum = solve().mean().item()
    theirs = median_seconds(lambda: solve().mean().item(), RUNS)
    ours, our_checksum = ferrowarp_speed(binary, workload.name, "gpu")
    if not math.isclose(our_checksum, their_checksum, rel_tol=1e-9):
        raise SystemExit(f"{workload.name}: {our_checksum} is not {their_checksum}")
    search = f"   and its search, {peer.search_seconds:.2f} s" if workload.neighbors else ""
    return (
        f"{workload.name:22} ferrowarp {ours * 1e3:7.2f} ms   ratio {theirs / ours:5.1f}"
        f"   peer {theirs * 1e3:7.2f} ms{search}"
    )


def main() -> None:
    binary = binary_argument(__doc__)
    print(torch.cuda.get_device_name())
    for workload in KRIGING:
        print(compare(binary, workload), flush=True)


if __name__ == "__main__":
    main()
