"""The stages of a shard: sample, render, composite, encode. They know nothing of Ray."""

from collections.abc import Iterator
from itertools import tee
from pathlib import Path

import cv2
import numpy as np

from ..blender_assets.engines.blender import Blender, BlenderFailed, EngineSettings
from ..blender_assets.scene import Frame
from ..hand.errors import HandforgeError
from ..media.backgrounds import PhotoCropper, clutter, panorama_view
from ..media.composite import composite
from ..shards.manifest import Commit
from ..shards.plan import ShardPlan, key_of
from ..shards.sample import Sample
from ..shards.writer import stage_shard
from .config import Config
from .inputs import Inputs, SplitInputs, input_id
from .labels import labels_of
from .scenes import Shot, sample_shot
from .streams import stream


class ShardMaker:
    """Makes shards one after another with one Blender. Each worker is one of these."""

    def __init__(self, config: Config, inputs: Inputs, settings: EngineSettings) -> None:
        self._config, self._inputs = config, inputs
        self._blender = Blender(settings)
        self._cropper = PhotoCropper(config.size_px)

    def make(self, work_folder: Path, shard: ShardPlan, indices: list[int]) -> Commit:
        return stage_shard(work_folder, shard.name, self.samples(shard.split, indices))

    def samples(self, split: str, indices: list[int]) -> Iterator[Sample]:
        inputs = self._inputs.splits[split]
        shots, ahead = tee(sample_shot(self._config, inputs, index) for index in indices)
        frames = self._blender.render(shot.scene for shot in ahead)
        for shot in shots:
            try:
                frame = next(frames)
            except BlenderFailed as failure:
                raise HandforgeError(f"sample {shot.index} failed on every attempt. {failure}") from failure
            yield self._finish(inputs, shot, frame)

    def close(self) -> None:
        self._blender.close()

    def _finish(self, inputs: SplitInputs, shot: Shot, frame: Frame) -> Sample:
        background_id, background = self._background(inputs, shot.index)
        image = composite(frame.rgba, background)
        if self._config.camera.grey:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        return Sample(key_of(shot.index), image, frame.mask, frame.depth_mm, labels_of(shot, frame, background_id))

    def _background(self, inputs: SplitInputs, index: int) -> tuple[str, np.ndarray]:
        rng, size = stream(self._config.seed, "background", index), self._config.size_px
        if inputs.photos:
            photo = inputs.photos[rng.integers(len(inputs.photos))]
            return input_id(photo.path, photo.sha256), self._cropper.crop(rng, photo)
        if rng.random() < 0.35:
            return f"clutter-{self._config.seed}-{index}", clutter(rng, size)
        panorama = inputs.panoramas[rng.integers(len(inputs.panoramas))]
        return panorama.name, panorama_view(rng, panorama, size)
