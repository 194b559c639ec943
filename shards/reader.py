"""Read a dataset's samples in order."""

from collections.abc import Iterator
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


def read_shard(root: Path, shard: ShardRecord) -> Iterator[Sample]:
    count = 0
    for stored in read_tar(root / shard.name):
        try:
            sample = Sample.decoded(stored.key, stored.members)
        except ValueError as error:
            raise HandforgeError(f"{shard.name}, sample {stored.key}: {error}") from error
        count += 1
        yield sample
    if count != shard.samples:
        raise HandforgeError(f"{shard.name} is damaged: it has {count} samples, not {shard.samples}")


def read_checked_shard(root: Path, shard: ShardRecord) -> Iterator[Sample]:
    """For a job that would otherwise pass damage on, under hashes of its own."""
    if sha256_of(root / shard.name) != shard.sha256:
        raise HandforgeError(f"{root / shard.name} is damaged: its sha256 is not the one in {MANIFEST_NAME}")
    return read_shard(root, shard)
