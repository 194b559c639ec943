"""Check that a dataset is whole: hashes, counts, the index, and every label against its pixels."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ..hand.errors import HandforgeError
from ..hand.files import sha256_of
from .index import INDEX_NAME, index_table, read_index
from .label_checks import label_faults
from .manifest import MANIFEST_NAME, Manifest, ShardRecord, committed_shards, read_manifest
from .plan import Plan, key_of
from .sample import Sample
from .tars import StoredSample, read_tar

_THREADS = 3


@dataclass(frozen=True)
class Report:
    samples: int
    shards: int
    faults: list[str]  # each names its shard, and its sample where there is one


def verify(root: Path | str) -> Report:
    root = Path(root)
    manifest = read_manifest(root)
    shards = committed_shards(root, manifest)
    try:
        plan = manifest.plan()
        faults = list(_listing_faults(root, manifest, plan, shards))
    except (KeyError, TypeError, ValueError) as error:
        raise HandforgeError(f"{root / MANIFEST_NAME} is damaged: its config gives no plan ({error!r})") from error
    index = _index_of(root, manifest, shards, faults)
    with ThreadPoolExecutor(_THREADS) as pool:
        running: deque[Future[list[str]]] = deque()
        for name, rows in index:
            running.append(pool.submit(_shard_faults, root / name, shards[name], rows, manifest, plan))
            if len(running) > _THREADS:
                faults += running.popleft().result()
        faults += [fault for future in running for fault in future.result()]
    return Report(sum(shard.samples for shard in shards.values()), len(shards), faults)


def _listing_faults(root: Path, manifest: Manifest, plan: Plan, shards: dict[str, ShardRecord]) -> Iterator[str]:
    if not manifest.complete:
        have = sum(shard.samples for shard in shards.values())
        yield f"the dataset is unfinished ({have} of {manifest.samples} samples): run the same command again"
        return
    planned = {shard.name: shard.count for shard in plan.shards(manifest.samples)}
    for name in sorted({*planned, *shards}):
        listed = shards[name].samples if name in shards else 0
        if listed != planned.get(name, 0):
            yield f"{name}: {MANIFEST_NAME} lists {listed} samples, where its total needs {planned.get(name, 0)}"
    yield from (
        f"{path.name}: not in {MANIFEST_NAME}" for path in sorted(root.glob("*.tar")) if path.name not in shards
    )


def _index_of(
    root: Path, manifest: Manifest, shards: dict[str, ShardRecord], faults: list[str]
) -> Iterator[tuple[str, pa.Table | None]]:
    """Every shard once, with its rows if the index has them. What is wrong with the index is added to `faults`."""
    unseen = set(shards)
    if manifest.complete:
        try:
            if sha256_of(root / INDEX_NAME) != manifest.index_sha256:
                faults.append(f"{INDEX_NAME}: its sha256 is not the one in {MANIFEST_NAME}")
            for name, rows in read_index(root / INDEX_NAME, manifest.layout()):
                if name in unseen:
                    unseen.remove(name)
                    yield name, rows
                else:
                    faults.append(f"{INDEX_NAME}: it has stray rows of {name}")
            faults += [f"{name}: {INDEX_NAME} has no rows for it" for name in sorted(unseen)]
        except (OSError, ValueError, pa.ArrowException) as error:
            faults.append(f"{INDEX_NAME}: it cannot be read ({error})")
    yield from ((name, None) for name in sorted(unseen))


def _shard_faults(path: Path, shard: ShardRecord, rows: pa.Table | None, manifest: Manifest, plan: Plan) -> list[str]:
    if not path.is_file():
        return [f"{shard.name}: it is missing"]
    faults = [] if sha256_of(path) == shard.sha256 else [f"{shard.name}: its sha256 is not the one in {MANIFEST_NAME}"]
    indexed = {} if rows is None else {key: number for number, key in enumerate(rows["key"].to_pylist())}
    keys = []
    try:
        for stored in read_tar(path):
            keys.append(stored.key)
            row = None if rows is None else rows.slice(indexed.get(stored.key, len(rows)), 1)
            faults += [f"{shard.name}, sample {stored.key}: {f}" for f in _sample_faults(shard, stored, row, manifest)]
    except HandforgeError as error:
        return [*faults, str(error)]
    known_split = shard.planned().split in manifest.config["splits"]
    expected = [key_of(index) for index in plan.indices(shard.planned())] if known_split else []
    if keys != expected:
        odd = sorted(set(keys) ^ set(expected))
        which = f"sample {odd[0]} is {'missing' if odd[0] in expected else 'not its own'}" if odd else "out of order"
        faults.append(f"{shard.name}: it has {len(keys)} samples, and should have {len(expected)}; {which}")
    elif rows is not None and len(rows) != len(keys):
        faults.append(f"{shard.name}: {INDEX_NAME} has {len(rows)} rows for its {len(keys)} samples")
    return faults


def _sample_faults(shard: ShardRecord, stored: StoredSample, row: pa.Table | None, manifest: Manifest) -> list[str]:
    try:
        sample = Sample.decoded(stored.key, stored.members)
    except ValueError as error:
        return [str(error)]
    try:
        faults = list(label_faults(sample, tuple(manifest.config["size"])))
        own_row = index_table(shard.name, [stored], manifest.layout())
    except (KeyError, IndexError, TypeError, ValueError) as error:
        return [f"its labels are malformed ({error!r})"]
    if row is not None and not row.equals(own_row):
        differing = [name for name in row.column_names if not row[name].equals(own_row[name])]
        faults.append(f"it differs from {INDEX_NAME} in {', '.join(differing)}" if len(row) else "the index lacks it")
    return faults
