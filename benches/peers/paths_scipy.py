"""Times the path workloads in SciPy's Dijkstra and on ferrowarp's CPU back end.

    python benches/peers/paths_scipy.py target/release/ferrowarp

Both get the network laid out, and find distances alone. SciPy uses one core; set
RAYON_NUM_THREADS=1 to hold ferrowarp to that too.
"""

import numpy as np
from graphs import Graph, compare
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from workloads import binary_argument, median_seconds

RUNS = 3


def time_scipy(graph: Graph) -> tuple[float, float]:
    arrays = (graph.costs.astype(np.float64), graph.heads, graph.starts)
    matrix = csr_array(arrays, shape=(graph.nodes, graph.nodes))
    distances = dijkstra(matrix, indices=0)
    seconds = median_seconds(lambda: dijkstra(matrix, indices=0), RUNS)
    return seconds, distances[np.isfinite(distances)].sum()


if __name__ == "__main__":
    compare(binary_argument(__doc__), "cpu", "SciPy", time_scipy)
