"""Fit hand/assets/prior.npz to recorded poses and to the shapes of authored_poses.py.

python scripts/fit_prior.py "$HANDFORGE_DATA/motion/open_poses.npz"

Run it again after bake_hand.py: both halves depend on the skeleton, and the authored one on the mesh.
"""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
from authored_poses import SHAPES, variants
from scipy.cluster.vq import kmeans2

from handforge.hand.prior import Prior
from handforge.hand.retarget import retarget
from handforge.hand.skeleton import Skeleton

AUTHORED_SHARE = 0.35
VARIANTS = 200
# Components for a source, for each root of its number of frames, and the fewest frames that one stands for on average.
COMPONENTS_A_ROOT, FEWEST_FRAMES = 0.7, 5
LEAST_DEVIATION_RAD = np.radians(3)
# How far people and trackers differ, in all four fingers at once: the thumb's angles, then a finger's.
HABIT_RAD = np.radians([6, 4, 6, 7, 5, 3, 5, 6])


def fit_prior(joints_mm: np.ndarray, sources: np.ndarray) -> Prior:
    """From (N, 21, 3) right hands and the (N,) name of each one's source."""
    rng = np.random.default_rng(0)
    angles_rad = retarget(joints_mm, Skeleton.of()).angles_rad
    names, sizes = np.unique(sources, return_counts=True)
    # Long recordings repeat themselves, so a source counts only by the fourth root of its size.
    shares = (1 - AUTHORED_SHARE) * sizes**0.25 / (sizes**0.25).sum()
    parts = [*(_recorded(angles_rad[sources == name], rng) for name in names), _authored(rng)]
    return Prior(
        np.concatenate([part.weights * share for part, share in zip(parts, [*shares, AUTHORED_SHARE], strict=True)]),
        np.concatenate([part.means_rad for part in parts]),
        np.concatenate([part.factors_rad for part in parts], dtype=np.float32),
    )


def _recorded(angles_rad: np.ndarray, rng: np.random.Generator) -> Prior:
    """A cluster counts by the root of its size, so that poses held for long do not crowd out the rest."""
    count = max(min(round(COMPONENTS_A_ROOT * len(angles_rad) ** 0.5) + 12, len(angles_rad) // FEWEST_FRAMES), 1)
    labels = kmeans2(angles_rad, count, 30, minit="++", rng=rng)[1]
    # A cluster of one or two frames would store them instead of modelling them.
    clusters = [cluster for label in range(count) if len(cluster := angles_rad[labels == label]) > 2]
    habits = np.diag(HABIT_RAD)[[0, 1, 2, 3, *[4, 5, 6, 7] * 4]]
    floor = LEAST_DEVIATION_RAD**2 * np.eye(20) + habits @ habits.T
    return _mixture(clusters, np.sqrt([len(cluster) for cluster in clusters]), floor)


def _authored(rng: np.random.Generator) -> Prior:
    clusters = [variants(shape, rng, VARIANTS) for shape in SHAPES.values()]
    return _mixture(clusters, np.array([shape.weight for shape in SHAPES.values()]), 1e-5 * np.eye(20))


def _mixture(clusters: list[np.ndarray], weights: np.ndarray, floor: np.ndarray) -> Prior:
    factors = [np.linalg.cholesky(np.cov(cluster.T, bias=True) + floor) for cluster in clusters]
    return Prior(weights / weights.sum(), np.array([cluster.mean(0) for cluster in clusters]), np.array(factors))


if __name__ == "__main__":
    with np.load(sys.argv[1]) as poses:
        prior = fit_prior(poses["joints_mm"], poses["source"])
    np.savez_compressed(Path(__file__).parent.parent / "hand/assets/prior.npz", **asdict(prior))
