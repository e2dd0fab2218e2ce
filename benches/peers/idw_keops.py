"""Times the IDW workloads in KeOps and in ferrowarp, on the same GPU, both in f64.

    python benches/peers/idw_keops.py target/release/ferrowarp

Needs torch and pykeops. KeOps gets its samples and its cell positions ready on the card, and
leaves its map there. ferrowarp also works out the cell positions and the map's statistics.
"""

import math

import torch
from pykeops.torch import LazyTensor
from workloads import IDW, Floats, MapWorkload, binary_argument, ferrowarp_speed, median_seconds

RUNS = 7


def positions(x: Floats, y: Floats, is_lon_lat: bool) -> torch.Tensor:
    """Planar points, or unit vectors, on the GPU."""
    first, second = (torch.as_tensor(axis, device="cuda") for axis in (x, y))
    if not is_lon_lat:
        return torch.stack([first, second], dim=1)
    lon, lat = first.deg2rad(), second.deg2rad()
    return torch.stack([lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()], dim=1)


def time_keops(workload: MapWorkload) -> tuple[float, float]:
    """KeOps's seconds, and the mean of its map."""
    x, y, values = workload.samples()
    samples = LazyTensor(positions(x, y, workload.is_lon_lat)[None, :, :])
    cells = LazyTensor(positions(*workload.cell_centers(), workload.is_lon_lat)[:, None, :])
    # One reduction gives both sums: of weight * value, and of weight * 1.
    on_gpu = torch.as_tensor(values, device="cuda")
    terms = LazyTensor(torch.stack([on_gpu, torch.ones_like(on_gpu)], dim=1)[None, :, :])

    def solve() -> torch.Tensor:
        squared = cells.sqdist(samples)
        if workload.is_lon_lat:
            squared = (squared.sqrt() / 2).asin().square()
        sums = (squared.power(-1) * terms).sum(dim=1)
        result = sums[:, 0] / sums[:, 1]
        torch.cuda.synchronize()
        return result

    mean = solve().mean().item()
    return median_seconds(solve, RUNS), mean


def main() -> None:
    binary = binary_argument(__doc__)

    print(torch.cuda.get_device_name())
    for workload in IDW:
        theirs, their_mean = time_keops(workload)
        ours, our_mean = ferrowarp_speed(binary, workload.name, "gpu")
        if not math.isclose(our_mean, their_mean, rel_tol=1e-9):
            raise SystemExit(f"{workload.name}: the means differ, {our_mean} and {their_mean}")
        print(
            f"{workload.name:12} KeOps {theirs * 1e3:9.3f} ms   ferrowarp {ours * 1e3:9.3f} ms"
            f"   ratio {theirs / ours:5.1f}   means {their_mean:.9f} {our_mean:.9f}"
        )


if __name__ == "__main__":
    main()
