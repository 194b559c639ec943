"""Where a person holds an arm. The person stands at the world's origin and faces +y, with z up."""

from dataclasses import dataclass

import numpy as np

from ..blender_assets.hand_mesh import WRIST_LIMITS_RAD, elbow_and_shoulder_mm
from ..hand.geometry import frame_from, rigid, transform, unit
from ..hand.skeleton import Side, mirror

RIGHT_SHOULDER_MM = np.array([175.0, 0, 1400])
EYES_MM = np.array([0.0, 90, 1600])


@dataclass(frozen=True)
class Arm:
    wrist_rad: np.ndarray  # (4,)
    world_from_hand: np.ndarray  # (4, 4)
    joints_mm: np.ndarray  # (3, 3): wrist, elbow and shoulder in the world


def draw_arm(rng: np.random.Generator, side: Side, shape: np.ndarray) -> Arm:
    """An arm held somewhere in front of the body: reaching, raised to show the hand, or across the chest."""
    while True:
        upper_arm = unit(rng.normal([0.3, 0.5, -0.7], [0.3, 0.35, 0.35]))
        forearm = unit(rng.normal([-0.15, 0.65, 0.45], [0.45, 0.35, 0.5]))
        bend_rad = np.arccos(upper_arm @ forearm)
        x, y, _ = 290 * upper_arm + 330 * forearm
        clear_of_body = (y > 260 or (x > 120 and y > 50)) and upper_arm[0] + 0.5 * upper_arm[1] > 0.1
        if clear_of_body and 0.15 < bend_rad < WRIST_LIMITS_RAD[3, 1]:
            break
    wrist_rad = np.radians([rng.normal(-8, 22), rng.normal(-4, 10), rng.uniform(-85, 85), np.degrees(bend_rad)])
    return placed_arm(side, shape, np.clip(wrist_rad, *WRIST_LIMITS_RAD.T), upper_arm, forearm)


def placed_arm(side: Side, shape: np.ndarray, wrist_rad: np.ndarray, upper_arm: np.ndarray, forearm: np.ndarray) -> Arm:
    """Hang the arm from its shoulder. The two directions are those of a right arm, pointing towards the hand."""
    elbow_mm, shoulder_mm = elbow_and_shoulder_mm(side, shape, wrist_rad)
    in_world = frame_from(forearm * mirror(side), upper_arm * mirror(side))
    rotation = in_world @ frame_from(-elbow_mm, elbow_mm - shoulder_mm).T
    world_from_hand = rigid(rotation, RIGHT_SHOULDER_MM * mirror(side) - rotation @ shoulder_mm)
    return Arm(wrist_rad, world_from_hand, transform(world_from_hand, np.array([np.zeros(3), elbow_mm, shoulder_mm])))
