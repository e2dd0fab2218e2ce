"""Times each command at three sizes on each device, and fails if `auto` chooses badly.

python3 benches/devices.py target/release/ferrowarp
"""

import os
import random
import sys
import tempfile
from pathlib import Path

from scaling import JOBS, measure

SCALES = (1, 3, 10)
DEVICES = ("cpu", "gpu", "auto")
# How much slower than the better device `auto` may be.
ALLOWED = 1.2
# A single run is noisy, so one that seems too slow gets this many more.
RETRIES = 2


def slowdown(times: dict[str, float]) -> float:
    return times["auto"] / min(times["cpu"], times["gpu"])


def time_devices(command: list[str]) -> dict[str, float]:
    times = {device: measure([*command, "--device", device])[0] for device in DEVICES}
    for _ in range(RETRIES):
        if slowdown(times) > ALLOWED:
            times["auto"] = min(times["auto"], measure([*command, "--device", "auto"])[0])
    return times


def main() -> None:
    binary, misses = str(Path(sys.argv[1]).resolve()), 0
    random.seed(1)
    print("| Command | Size | `cpu` | `gpu` | `auto` | To the better |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for noun, count, job in JOBS:
            for size in (scale * count for scale in SCALES):
                arguments = job(size).split()
                times = time_devices([binary, *arguments])
                misses += slowdown(times) > ALLOWED
                seconds = " | ".join(f"{times[device]:.3f}" for device in DEVICES)
                print(
                    f"| `{arguments[0]}` | {size:,} {noun} | {seconds} | {slowdown(times):.2f} |",
                    flush=True,
                )
    if misses:
        sys.exit(f"`auto` was too slow in {misses} of {len(JOBS) * len(SCALES)} jobs")


if __name__ == "__main__":
    main()
