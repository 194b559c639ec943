"""Fit our skeleton to joints from another one. Only bone directions are matched, since proportions differ."""

import numpy as np

from .geometry import best_rotation, unit
from .kinematics import Poses
from .skeleton import KNUCKLES, Skeleton, bones
from .solver import solve

_RELAXED_RAD = np.radians([45, 40, 15, 15, *[25, 0, 30, 20] * 4])
# Sources disagree most about where the thumb starts, and no angle of ours can move that bone.
_BONE_WEIGHTS = np.array([0.2] + [1.0] * 19)


def retarget(joints_mm: np.ndarray, skeleton: Skeleton) -> Poses:
    """(N, 21, 3) joints of the same side as `skeleton` -> its poses, in their frame and with their wrists."""
    directions = unit(bones(joints_mm))
    rotation = best_rotation(unit(skeleton.joints_mm[KNUCKLES]), directions[:, KNUCKLES - 1])
    start = Poses(rotation, joints_mm[:, 0], np.tile(_RELAXED_RAD, (len(joints_mm), 1)))
    return solve(skeleton, start, directions, bone_weights=_BONE_WEIGHTS)
