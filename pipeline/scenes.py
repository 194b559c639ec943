"""Scene sampling: a pure function of the config, its inputs, the seed and a sample's index."""

from dataclasses import dataclass

import numpy as np

from ..blender_assets.hand_mesh import Hand
from ..blender_assets.scene import Light, Scene
from ..blender_assets.skin import draw_skin
from ..hand.geometry import rotation_about, transform
from ..hand.kinematics import Poses, pose_joints
from ..hand.prior import builtin_prior
from ..hand.retarget import retarget
from ..hand.skeleton import SHAPE_SIZE, Side, Skeleton
from .arms import draw_arm
from .cameras import View, draw_camera, draw_viewpoint
from .config import Config
from .inputs import SplitInputs
from .streams import stream

_EGOCENTRIC_SHARE = 0.3


@dataclass(frozen=True)
class Shot:
    """A scene, and where its parts came from."""

    index: int
    scene: Scene
    view: View
    subject_id: str
    motions: tuple[tuple[str, int], ...]  # each hand's motion id and frame


def sample_shot(config: Config, inputs: SplitInputs, index: int) -> Shot:
    def rng(factor: str) -> np.random.Generator:
        return stream(config.seed, factor, index)

    subject = rng("subject")
    shape = np.clip(subject.standard_normal(SHAPE_SIZE), -2.5, 2.5)
    either: Side = "left" if subject.random() < 0.5 else "right"
    side = either if config.hand.side == "both" else config.hand.side
    skin = draw_skin(subject, config.hand.skin_ita_deg)

    angles_rad, motion = _draw_pose(rng("pose"), inputs, shape)
    arm = draw_arm(rng("arm"), side, shape)
    joints_mm = transform(
        arm.world_from_hand, pose_joints(Skeleton.of(side, shape), Poses.in_hand_frame(angles_rad))[0]
    )

    camera_rng = rng("camera")
    mixed: View = "egocentric" if camera_rng.random() < _EGOCENTRIC_SHARE else "third_person"
    view = mixed if config.view == "mixed" else config.view
    camera = draw_camera(
        camera_rng, config, draw_viewpoint(camera_rng, config, view, arm, joints_mm.mean(0)), joints_mm
    )

    hand = Hand(side, shape, angles_rad, arm.wrist_rad, camera.camera_from_world @ arm.world_from_hand)
    scene = Scene(camera, _draw_light(rng("light"), inputs), (hand,), skin)
    return Shot(index, scene, view, f"{config.seed}-{index}", (motion,))


def _draw_pose(rng: np.random.Generator, inputs: SplitInputs, shape: np.ndarray) -> tuple[np.ndarray, tuple[str, int]]:
    if not inputs.takes:
        return builtin_prior().draw(rng), ("prior", 0)
    take = inputs.takes[np.searchsorted(inputs.take_odds, rng.random() * inputs.take_odds[-1])]
    row = rng.integers(len(take.frames))
    poses = retarget(take.joints_mm[row, None], Skeleton.of("right", shape))
    return poses.angles_rad[0], (take.motion_id, int(take.frames[row]))


def _draw_light(rng: np.random.Generator, inputs: SplitInputs) -> Light:
    hdri = inputs.hdris[rng.integers(len(inputs.hdris))]
    turn = rotation_about([0, 0, 1], rng.uniform(0, 2 * np.pi))
    tilt = rotation_about([*rng.standard_normal(2), 0], rng.normal(0, 0.3))
    stops = rng.normal(-0.3, 0.4) + rng.normal(0, 0.09) * np.array([1, 0, -1.3]) + rng.normal(0, 0.02, 3)
    return Light(hdri, tilt @ turn, 2**stops)
