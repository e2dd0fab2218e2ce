"""Times the search of every subset in plain CUDA and in ferrowarp, on the same GPU.

    python benches/peers/gmdh_cuda.py target/release/ferrowarp

Needs CuPy. The peer gives each subset a thread, which solves its normal equations from nothing, as
the paper does. Its cross products are made beforehand, and are not timed.
"""

import math

import cupy
import numpy as np
from workloads import binary_argument, ferrowarp_speed, median_seconds, regression

THREADS = 128

SOURCE = """
#define AT(i, j) ((i) * ((i) + 1) / 2 + (j))

extern "C" __global__ void fit(const double *training, const double *test, long long *least) {
    unsigned subset = blockIdx.x * blockDim.x + threadIdx.x;
    int size = 0, columns[TERMS + 1];
    for (int term = TERMS - 1; term >= 0; term--)
        if (subset >> term & 1) columns[size++] = term;
    columns[size] = TERMS;

    // Cholesky's factor, with reciprocals on its diagonal and the target as its last row.
    double factor[AT(TERMS + 1, 0)], weights[TERMS + 1];
    for (int i = 0; i <= size; i++)
        for (int j = 0; j <= i && j < size; j++) {
            double rest = training[columns[i] * (TERMS + 1) + columns[j]];
            for (int k = 0; k < j; k++) rest -= factor[AT(i, k)] * factor[AT(j, k)];
            factor[AT(i, j)] = i == j ? rsqrt(rest) : rest * factor[AT(j, j)];
        }
    weights[size] = 1;
    for (int j = size - 1; j >= 0; j--) {
        double sum = 0;
        for (int i = j + 1; i <= size; i++) sum -= factor[AT(i, j)] * weights[i];
        weights[j] = sum * factor[AT(j, j)];
    }

    double error = 0;
    for (int i = 0; i <= size; i++) {
        const double *row = test + columns[i] * (TERMS + 1);
        double sum = row[columns[i]] * weights[i];
        for (int j = 0; j < i; j++) sum += 2 * row[columns[j]] * weights[j];
        error += sum * weights[i];
    }
    long long bits = __double_as_longlong(error);
    if (size > 0 && bits < least[size]) atomicMin(&least[size], bits);
}
"""


def time_cuda(terms: int, runs: int) -> tuple[float, float]:
    rows = regression(terms)
    is_test = np.arange(len(rows)) % 3 == 2
    rows -= rows[~is_test].mean(axis=0)
    training, test = (cupy.asarray(part.T @ part) for part in (rows[~is_test], rows[is_test]))
    kernel = cupy.RawKernel(SOURCE, "fit", options=(f"-DTERMS={terms}",))
    least = cupy.empty(terms + 1)

    def search(blocks: int) -> float:
        least.fill(math.inf)
        kernel((blocks,), (THREADS,), (training, test, least))
        return float(least.min())

    search(1)
    return median_seconds(lambda: search(2**terms // THREADS), runs), float(least.min())


if __name__ == "__main__":
    binary = binary_argument(__doc__)
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    for terms, runs in [(24, 5), (30, 1)]:
        theirs, want = time_cuda(terms, runs)
        ours, got = ferrowarp_speed(binary, f"gmdh-m{terms}", "gpu")
        if not math.isclose(got, want, rel_tol=1e-9):
            raise SystemExit(f"m = {terms}: ferrowarp found {got}, and the peer {want}")
        print(f"gmdh-m{terms}: ferrowarp {ours:.5f} s, plain CUDA {theirs:.3f} s")
