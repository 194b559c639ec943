"""Read a dataset's samples in order."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..hand.errors import HandforgeError
from ..hand.files import sha256_of
from .manifest import MANIFEST_NAME, ShardRecord, committed_shards, read_manifest
from .sample import Sample
from .tars import read_tar


def read_samples(root: Path | str, split: str | None = None) -> Iterator[Sample]:
    """Every sample, or those of one split, shard by shard. Of an unfinished dataset, what it has so far."""
    root = Path(root)
    manifest = read_manifest(root)
    manifest.check_split(root, split)
    shards = committed_shards(root, manifest)
    order = {name: number for number, name in enumerate(manifest.config["splits"])}
    for shard in sorted(shards.values(), key=lambda shard: (order.get(shard.planned().split, 0), shard.name)):
        if split in (None, shard.planned().split):
            yield from read_shard(root, shard)


def read_shard(root: Path, shard: ShardRecord, first: int | None = None) -> Iterator[Sample]:
    if sha256_of(root / shard.name) != shard.sha256:
        raise HandforgeError(f"{root / shard.name} is damaged: its sha256 is not the one in {MANIFEST_NAME}")
    for stored in islice(read_tar(root / shard.name), first):
        try:
            yield Sample.decoded(stored.key, stored.members)
        except ValueError as error:
            raise HandforgeError(f"{shard.name}, sample {stored.key}: {error}") from error
