"""Times the path workloads in plain CUDA and in ferrowarp, on the same GPU.

    python benches/peers/paths_cuda.py target/release/ferrowarp

Needs CuPy. The peer is the usual frontier Bellman-Ford, with a launch for each round. It is timed
with several counts of threads for each node, and the best counts.
"""

import cupy
from graphs import Graph, compare
from workloads import binary_argument, median_seconds

RUNS = 5
THREADS = 256
MOST_ROUNDS = 4096
UNREACHED = 2**31 - 1

EXPAND = cupy.RawKernel(
    """
extern "C" __global__ void expand(
    const int *starts, const int *heads, const int *costs, int *distances, int *queued_in,
    const int *frontier, int size, int *next, int *sizes, int round, int team
) {
    long thread = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (thread >= (long)size * team) return;
    int tail = frontier[thread / team], to_tail = distances[tail], end = starts[tail + 1];
    for (int arc = starts[tail] + thread % team; arc < end; arc += team) {
        int head = heads[arc], offer = to_tail + costs[arc];
        if (offer >= distances[head] || offer >= atomicMin(&distances[head], offer)) continue;
        if (atomicMax(&queued_in[head], round) < round) next[atomicAdd(&sizes[round], 1)] = head;
    }
}
""",
    "expand",
)


def time_cuda(graph: Graph) -> tuple[float, float]:
    arrays = tuple(cupy.asarray(it) for it in (graph.starts, graph.heads, graph.costs))
    distances, queued_in, *queues = (cupy.empty(graph.nodes, cupy.int32) for _ in range(4))
    sizes = cupy.empty(MOST_ROUNDS, cupy.int32)

    def search(team: int) -> None:
        distances.fill(UNREACHED)
        queued_in.fill(0)
        sizes.fill(0)
        distances[0] = queues[0][0] = 0
        size, number = 1, 0
        while size:
            frontier, following = queues[number % 2], queues[1 - number % 2]
            number += 1
            state = (distances, queued_in, frontier, size, following, sizes, number, team)
            EXPAND((-(-size * team // THREADS),), (THREADS,), arrays + state)
            size = sizes[number].item()

    def time_team(team: int) -> float:
        search(team)
        return median_seconds(lambda: search(team), RUNS)

    seconds = min(time_team(team) for team in (1, 4, 16, 256))
    return seconds, distances[distances < UNREACHED].sum(dtype=cupy.int64).item()


if __name__ == "__main__":
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    compare(binary_argument(__doc__), "gpu", "plain CUDA", time_cuda)
