"""From a rendered frame to the finished picture: object texture, background, camera effects."""

import cv2
import numpy as np

from ..blender_assets.scene import Frame
from ..hand.camera import Size, project
from ..hand.files import input_id
from ..media.backgrounds import PhotoCropper, clutter, panorama_view
from ..media.colour import draw_colour, to_srgb
from ..media.composite import composite, textured, tinted
from ..media.effects import apply_effects, as_backdrop, draw_effects
from .config import Config
from .inputs import SplitInputs
from .scenes import Shot
from .streams import stream

_TEXTURE_PX, _TEXTURE_MM = 128, 110


class Finisher:
    """All but the noise is drawn per sequence, so it stays the same from frame to frame."""

    def __init__(self, config: Config) -> None:
        self._config, self._cropper = config, PhotoCropper(config.size_px)

    def picture(self, inputs: SplitInputs, shot: Shot, frame: Frame) -> tuple[np.ndarray, str]:
        """The picture, and its background's id."""
        config, rgba = self._config, frame.rgba
        background, background_id = self._backdrop(stream(config.seed, "background", shot.sequence), inputs, shot)
        if shot.scene.objects:
            rgba = textured(rgba, frame.mask, *self._object_texture(inputs, shot))
        if config.camera.effects:
            effects = draw_effects(stream(config.seed, "effects", shot.sequence))
            image = composite(
                tinted(rgba, background, effects.tint), as_backdrop(background, cv2.extractChannel(rgba, 3), effects)
            )
            image = apply_effects(image, effects, stream(config.seed, "noise", shot.index))
        else:
            image = composite(rgba, background)
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if config.camera.grey else image, background_id

    def _backdrop(
        self, rng: np.random.Generator, inputs: SplitInputs, shot: Shot, size: Size | None = None
    ) -> tuple[np.ndarray, str]:
        size = size or self._config.size_px
        if inputs.photos:
            photo = inputs.photos[rng.integers(len(inputs.photos))]
            return self._cropper.crop(rng, photo, size), input_id(photo.path, photo.sha256)
        if rng.random() < 0.35:
            return clutter(rng, size), f"clutter-{shot.subject_id}"
        panorama = inputs.panoramas[rng.integers(len(inputs.panoramas))]
        return panorama_view(rng, panorama, size), panorama.name

    def _object_texture(self, inputs: SplitInputs, shot: Shot) -> tuple[np.ndarray, np.ndarray]:
        """A plain colour, or one more backdrop of this split, and its corner: it moves with the object."""
        rng, camera = stream(self._config.seed, "texture", shot.sequence), shot.scene.camera
        if rng.random() < 0.35:
            texture = np.tile(to_srgb(draw_colour(rng) / 0.8), (2, 2, 1))
        else:
            texture, _ = self._backdrop(rng, inputs, shot, (_TEXTURE_PX, _TEXTURE_PX))
        centre_mm = shot.scene.objects[0].camera_from_object[:3, 3]
        centre_mm = np.maximum(centre_mm, (-np.inf, -np.inf, 50))
        side_px = int(np.clip(camera.intrinsics[0, 0] / centre_mm[2] * _TEXTURE_MM, 4, 2 * max(camera.size_px)))
        return cv2.resize(texture, (side_px, side_px)), project(camera.intrinsics, centre_mm) - side_px / 2
