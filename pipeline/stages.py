"""The stages of a shard: sample, render, composite, encode. They know nothing of Ray."""

from collections.abc import Iterator
from itertools import tee
from pathlib import Path

from ..blender_assets.engines.blender import Blender, BlenderFailed, EngineSettings
from ..hand.errors import HandforgeError
from ..shards.manifest import Commit
from ..shards.plan import ShardPlan, key_of
from ..shards.sample import Sample
from ..shards.writer import stage_shard
from .config import Config
from .finishing import Finisher
from .inputs import Inputs
from .labels import labels_of, without_unseen_hands
from .scenes import sample_shots


class ShardMaker:
    """Makes shards one after another with one Blender. Each worker is one of these."""

    def __init__(self, config: Config, inputs: Inputs, settings: EngineSettings) -> None:
        self._config, self._inputs = config, inputs
        self._blender = Blender(settings)
        self._finisher = Finisher(config)

    def make(self, work_folder: Path, shard: ShardPlan, indices: list[int]) -> Commit:
        return stage_shard(work_folder, shard.name, self.samples(shard.split, indices))

    def samples(self, split: str, indices: list[int]) -> Iterator[Sample]:
        inputs = self._inputs.splits[split]
        shots, ahead = tee(sample_shots(self._config, inputs, indices))
        frames = self._blender.render(shot.scene for shot in ahead)
        for shot in shots:
            try:
                frame = next(frames)
            except BlenderFailed as failure:
                raise HandforgeError(f"sample {shot.index} failed on every attempt. {failure}") from failure
            image, background_id = self._finisher.picture(inputs, shot, frame)
            shot, frame = without_unseen_hands(shot, frame)
            yield Sample(key_of(shot.index), image, frame.mask, frame.depth_mm, labels_of(shot, frame, background_id))

    def close(self) -> None:
        self._blender.close()
