"""Fit hand/assets/prior.npz to recorded poses.

python scripts/fit_prior.py "$HANDFORGE_DATA/motion/open_poses.npz"
"""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2

from handforge.hand.prior import Prior
from handforge.hand.retarget import retarget
from handforge.hand.skeleton import Skeleton

COMPONENTS = 64
LEAST_DEVIATION_RAD = np.radians(3)


def fit_prior(joints_mm: np.ndarray, sources: np.ndarray) -> Prior:
    """Long recordings repeat themselves, so sources and then clusters count by the root of their size."""
    rng = np.random.default_rng(0)
    _, source, sizes = np.unique(sources, return_inverse=True, return_counts=True)
    chance = sizes[source] ** -0.5
    angles_rad = retarget(joints_mm, Skeleton.of()).angles_rad[rng.choice(len(chance), 30000, p=chance / chance.sum())]
    means, cluster = kmeans2(angles_rad, COMPONENTS, 30, minit="++", rng=rng)
    floor = LEAST_DEVIATION_RAD**2 * np.eye(20)
    factors = [np.linalg.cholesky(np.cov(angles_rad[cluster == k].T) + floor) for k in range(COMPONENTS)]
    weights = np.sqrt(np.bincount(cluster))
    return Prior(weights / weights.sum(), means, np.array(factors, np.float32))


if __name__ == "__main__":
    with np.load(sys.argv[1]) as poses:
        prior = fit_prior(poses["joints_mm"], poses["source"])
    np.savez_compressed(Path(__file__).parent.parent / "hand/assets/prior.npz", **asdict(prior))
