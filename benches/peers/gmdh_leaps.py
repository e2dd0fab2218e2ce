"""Times R's leaps and ferrowarp on one core, for the best subset of each size under BIC.

    python benches/peers/gmdh_leaps.py target/release/ferrowarp

Needs Debian's r-cran-leaps. Both times run from the rows in memory to the answer.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from workloads import binary_argument, ferrowarp_speed, regression

LEAPS = """
rows <- as.matrix(read.csv(commandArgs(TRUE)[1]))
terms <- ncol(rows) - 1
search <- function() {
    leaps::regsubsets(rows[, 1:terms], rows[, "y"], nvmax = terms, really.big = TRUE)
}
seconds <- c()
while (length(seconds) < 5 && sum(seconds) < 20)
    seconds <- c(seconds, system.time(found <- search())[["elapsed"]])
cat(format(c(median(seconds), summary(found)$rss), digits = 17))
"""


def compare(binary: Path, terms: int, table: Path) -> None:
    header = ",".join([*(f"x{term}" for term in range(terms)), "y"])
    np.savetxt(table, regression(terms), delimiter=",", header=header, comments="")
    printed = subprocess.check_output(["Rscript", "-e", LEAPS, str(table)])
    theirs, *want = map(float, printed.split())

    search = [str(binary), "gmdh", str(table), "--target", "y", "--criterion", "bic", "--json"]
    got = [fit["rss"] for fit in json.loads(subprocess.check_output(search))["by_size"]]
    np.testing.assert_allclose(got, want, rtol=1e-9)
    ours, _ = ferrowarp_speed(binary, f"gmdh-m{terms}-bic", "cpu", "--threads", "1")
    print(f"gmdh-m{terms}-bic: ferrowarp {ours:.4f} s, leaps {theirs:.3f} s")


if __name__ == "__main__":
    program = binary_argument(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        for count in (30, 36, 40):
            compare(program, count, Path(folder) / "rows.csv")
