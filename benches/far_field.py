"""The worst error of interpolating one sample's influence over a box, by the sample's distance.

The separations in host/src/maps/idw/model.rs and kriging/far_field/ come from this table.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Influence = Callable[[Floats], Floats]

# A box reaches from -1 to 1, so distances are in its half sides.
SEPARATIONS = [3, 3.4, 3.8, 4.6, 5.4, 7]
POINTS = -np.cos((np.arange(16) + 0.5) * np.pi / 16)
CELLS = np.linspace(-1, 1, 65)
BASIS = np.polynomial.chebyshev.chebvander
WEIGHTS = BASIS(CELLS, 15) @ np.linalg.inv(BASIS(POINTS, 15))

CORRELATIONS: dict[str, Influence] = {
    "exponential": lambda u: np.exp(-u),
    "gaussian": lambda u: np.exp(-u * u),
    "matern32": lambda u: (1 + u) * np.exp(-u),
    "matern52": lambda u: (1 + u + u * u / 3) * np.exp(-u),
    "spherical": lambda u: 1 - 1.5 * u + 0.5 * u**3,
}


def errors(influence: Influence, separation: float, scale: float = 1) -> tuple[float, float]:
    """The worst absolute and relative error, over all directions and for two shapes of box."""
    absolute, relative = 0.0, 0.0
    for height in (1, 0.5):
        for angle in np.linspace(0, np.pi / 2, 19):
            x, y = separation * np.cos(angle), separation * np.sin(angle)
            known, exact = (
                influence(scale * np.hypot(at[:, None] - x, height * at - y))
                for at in (POINTS, CELLS)
            )
            error = np.abs(WEIGHTS @ known @ WEIGHTS.T - exact)
            absolute = max(absolute, error.max())
            relative = max(relative, (error / np.maximum(exact, 1e-300)).max())
    return absolute, relative


def falloff(power: float) -> Influence:
    return lambda distance: distance**-power


def worst_for_any_range(model: str, separation: float) -> float:
    # A box that a spherical model's range cuts is never interpolated.
    scales = np.geomspace(0.05, 1 / (separation + 1.5) if model == "spherical" else 10, 24)
    return max(errors(CORRELATIONS[model], separation, scale)[0] for scale in scales)


def main() -> None:
    print(f"{'separation':16}", *(f"{it:7}" for it in SEPARATIONS))
    for power in (0.5, 1, 2, 3, 4, 6, 8, 12):
        worst = (errors(falloff(power), it)[1] for it in SEPARATIONS)
        print(f"power {power:<10}", *(f"{it:7.0e}" for it in worst))
    for name in CORRELATIONS:
        worst = (worst_for_any_range(name, it) for it in SEPARATIONS)
        print(f"{name:16}", *(f"{it:7.0e}" for it in worst))


if __name__ == "__main__":
    main()
