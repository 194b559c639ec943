"""Which samples go into which split and shard. Nothing here depends on the total, and nothing grows with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

PERIOD = 10_000


@dataclass(frozen=True)
class ShardPlan:
    split: str
    number: int
    count: int

    @property
    def name(self) -> str:
        return f"{self.split}-{self.number:06d}.tar"


def key_of(index: int) -> str:
    return f"{index:09d}"


def largest_first(shares: dict[str, float]) -> list[str]:
    return sorted(shares, key=lambda name: (-shares[name], name))


class Plan:
    """Whole sequences go to splits, in a repeating golden-ratio pattern that gives any prefix nearly its shares."""

    def __init__(self, shares: dict[str, float], seed: int, shard_size: int, sequence_length: int = 1) -> None:
        self._shard_size, self._length = shard_size, sequence_length
        names = largest_first(shares)
        ends = np.rint(np.cumsum([shares[name] for name in names]) * PERIOD).astype(int)
        order = np.argsort((np.random.default_rng(seed).random() + np.arange(PERIOD) * (5**0.5 - 1) / 2) % 1)
        self._places = {name: np.sort(places) for name, places in zip(names, np.split(order, ends[:-1]), strict=True)}

    def split_of(self, index: int) -> str:
        return next(name for name, places in self._places.items() if index // self._length % PERIOD in places)

    def count(self, split: str, total: int) -> int:
        """How many of the first `total` samples are in `split`."""
        sequences, frames = divmod(total, self._length)
        periods, rest = divmod(sequences, PERIOD)
        whole = periods * len(self._places[split]) + int(np.searchsorted(self._places[split], rest))
        return whole * self._length + frames * (self.split_of(total) == split)

    def shards(self, total: int) -> Iterator[ShardPlan]:
        for split in self._places:
            count = self.count(split, total)
            for number, first in enumerate(range(0, count, self._shard_size)):
                yield ShardPlan(split, number, min(self._shard_size, count - first))

    def indices(self, shard: ShardPlan) -> list[int]:
        places = self._places[shard.split]
        sequences, frames = np.divmod(shard.number * self._shard_size + np.arange(shard.count), self._length)
        periods, rest = np.divmod(sequences, len(places))
        return ((periods * PERIOD + places[rest]) * self._length + frames).tolist()
