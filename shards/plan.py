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
    """Splits repeat every 10,000 samples, in a golden-ratio pattern that gives any prefix nearly its shares."""

    def __init__(self, shares: dict[str, float], seed: int, shard_size: int) -> None:
        self.shard_size = shard_size
        names = largest_first(shares)
        ends = np.rint(np.cumsum([shares[name] for name in names]) * PERIOD).astype(int)
        order = np.argsort((np.random.default_rng(seed).random() + np.arange(PERIOD) * (5**0.5 - 1) / 2) % 1)
        self._places = {name: np.sort(places) for name, places in zip(names, np.split(order, ends[:-1]), strict=True)}

    def count(self, split: str, total: int) -> int:
        """How many of the first `total` samples are in `split`."""
        periods, rest = divmod(total, PERIOD)
        return periods * len(self._places[split]) + int(np.searchsorted(self._places[split], rest))

    def shards(self, total: int) -> Iterator[ShardPlan]:
        for split in self._places:
            count = self.count(split, total)
            for number, first in enumerate(range(0, count, self.shard_size)):
                yield ShardPlan(split, number, min(self.shard_size, count - first))

    def indices(self, shard: ShardPlan) -> list[int]:
        places = self._places[shard.split]
        periods, rest = np.divmod(shard.number * self.shard_size + np.arange(shard.count), len(places))
        return (periods * PERIOD + places[rest]).tolist()
