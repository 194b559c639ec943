"""The colour of skin."""

from dataclasses import dataclass

import numpy as np

from ..media.colour import linear_from_lab

# Skin lies along one curve in CIELAB. Rows: individual typology angle (ITA) in degrees, a*, b*.
_LOCUS = np.array(
    [(-70, 7, 7.5), (-55, 9, 11), (-30, 11.5, 16), (0, 13, 20), (20, 12, 19.5), (41, 10.5, 16.5), (70, 8, 10)]
)
# Dermatology's six bands: dark, brown, tan, intermediate, light, very light.
BAND_EDGES_DEG = (-68, -30, 10, 28, 41, 55, 68)
ITA_RANGE_DEG = (BAND_EDGES_DEG[0], BAND_EDGES_DEG[-1])


@dataclass(frozen=True)
class Skin:
    ita_deg: float
    albedo: np.ndarray  # (3,), linear RGB of the back of the hand
    roughness: float


def draw_skin(rng: np.random.Generator, ita_range_deg: tuple[float, float]) -> Skin:
    """Each band of skin tone within the range is as likely as any other."""
    steps = np.arange(len(BAND_EDGES_DEG))
    ita_deg = round(
        float(np.interp(rng.uniform(*np.interp(ita_range_deg, BAND_EDGES_DEG, steps)), steps, BAND_EDGES_DEG)), 2
    )
    a, b = (np.interp(ita_deg, _LOCUS[:, 0], _LOCUS[:, column]) for column in (1, 2))
    a, b = a * rng.uniform(0.75, 1.3), b * rng.uniform(0.87, 1.13)
    return Skin(ita_deg, linear_from_lab([50 + b * np.tan(np.radians(ita_deg)), a, b]), rng.uniform(0.42, 0.62))
