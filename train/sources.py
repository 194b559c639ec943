"""The datasets that a run trains on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import default_collate

from ..hand.errors import HandforgeError
from ..shards.catalogue import Where
from ..shards.loader import ShardDataset, Transform
from ..shards.manifest import read_manifest
from .task import Batch
from .truth import HELD_OUT_SPLITS


@dataclass(frozen=True)
class Sources:
    datasets: Sequence[Path | str]
    weights: Sequence[float] | None = None
    split: str = "train"
    where: Where | None = None
    backgrounds: Path | str | None = None

    def __post_init__(self) -> None:
        if self.weights is not None and len(self.weights) != len(self.datasets):
            raise HandforgeError(f"there are {len(self.weights)} weights for {len(self.datasets)} datasets")
        if len({Path(root).resolve() for root in self.datasets}) < len(self.datasets):
            raise HandforgeError("a dataset is given twice: give it once, with a weight")

    def described(self) -> dict[str, Any]:
        """By name and hash, never by path."""
        names = [Path(root).resolve().name for root in self.datasets]
        hashes = [read_manifest(Path(root)).index_sha256 for root in self.datasets]
        return {
            "datasets": [{"name": name, "sha256": sha256} for name, sha256 in zip(names, hashes, strict=True)],
            "weights": self.weights,
            "split": self.split,
            "where": {name: repr(sorted(v) if isinstance(v, set) else v) for name, v in (self.where or {}).items()},
            "backgrounds": self.backgrounds and Path(self.backgrounds).resolve().name,
        }

    def training(self, transform: Transform, composite: bool = True) -> ShardDataset:
        roots: Mapping[Any, float] | Sequence[Path | str] = self.datasets
        if self.weights is not None:
            roots = dict(zip(self.datasets, self.weights, strict=True))
        return ShardDataset(roots, self.split, self.where, transform, self.backgrounds, composite)

    def held_out(self, transform: Transform, count: int, composite: bool = True) -> tuple[Batch, bool]:
        """Up to `count` samples of the first dataset, and whether they are from outside the training split."""
        root = self.datasets[0]
        for split in (*(name for name in HELD_OUT_SPLITS if name != self.split), self.split):
            try:
                data = ShardDataset(root, split, self.where, transform, self.backgrounds, composite)
                break
            except HandforgeError:
                if split == self.split:
                    raise
        numbers = np.linspace(0, len(data) - 1, min(count, len(data))).astype(int).tolist()
        return default_collate([data[number] for number in numbers]), split != self.split
