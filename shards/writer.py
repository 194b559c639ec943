"""Write a dataset so that a kill at any moment loses no more than the shards in hand.

Workers stage shards in the work folder. The one driver, which holds the lock, journals each and moves it into place.
"""

import fcntl
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import pyarrow as pa

from ..hand.errors import HandforgeError
from ..hand.files import is_clutter, replacing, sha256_of
from .index import INDEX_NAME, index_table, read_index, write_index
from .manifest import (
    JOURNAL_NAME,
    MANIFEST_NAME,
    WORK_FOLDER,
    Commit,
    Manifest,
    ShardRecord,
    committed_shards,
    read_journal,
    read_manifest,
)
from .plan import ShardPlan
from .sample import Layout, Sample
from .tars import read_tar, write_tar


def stage_shard(work_folder: Path, name: str, samples: Iterable[Sample], layout: Layout) -> Commit:
    """A worker's part. Each attempt has a name of its own, since an earlier one may still be writing."""
    path = work_folder / f"{name.removesuffix('.tar')}-{secrets.token_hex(6)}.part"
    counts: Counter[str] = Counter()

    def encoded(sample: Sample) -> tuple[str, dict[str, bytes]]:
        counts["ganerated"] += (ganerated := sample.labels["domain"] == "ganerated")
        counts["drifted"] += not ganerated and bool(sample.labels.get("drift"))
        return sample.key, sample.encoded(layout.fields)

    with path.open("wb") as file:
        write_tar(file, map(encoded, samples))
        file.flush()
        os.fsync(file.fileno())
    rows = index_table(name, read_tar(path), layout)
    with replacing(path.with_suffix(".rows")) as rows_file:
        write_index(rows_file, [rows], layout)
    shard = ShardRecord(name=name, samples=len(rows), bytes=path.stat().st_size, sha256=sha256_of(path), **counts)
    return Commit(shard=shard, staged=path.name)


class DatasetWriter:
    """The driver's part. Entering takes the lock; `existing` is then the dataset that is already there, if any."""

    def __init__(self, root: Path) -> None:
        self.root, self.work_folder = root, root.absolute() / WORK_FOLDER

    def __enter__(self) -> Self:
        if self.root.exists() and not self.root.is_dir():
            raise HandforgeError(f"{self.root} is a file, not a folder")
        self._made_root = not self.root.exists()
        self._read_existing()
        self._lock()
        self.existing = self._read_existing()
        self._shards = committed_shards(self.root, self.existing) if self.existing else {}
        self._tidy()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if (self.work_folder / JOURNAL_NAME).exists():
                self._tidy()
            else:
                shutil.rmtree(self.work_folder, ignore_errors=True)
                with suppress(OSError):
                    if self._made_root:
                        self.root.rmdir()
        finally:
            self._lock_file.close()

    def missing(self, manifest: Manifest) -> Iterator[ShardPlan]:
        """The shards still to make. Refuses a total that would leave out samples that exist."""
        plan = manifest.plan()

        least = max((plan.indices(shard.planned())[-1] + 1 for shard in self._shards.values()), default=0)
        if manifest.samples < least:
            raise HandforgeError(f"{self.root} already has samples up to number {least}: --samples cannot be less")
        return (shard for shard in plan.shards(manifest.samples) if not self._has(shard))

    def begin(self, manifest: Manifest) -> None:
        self._write_manifest(manifest.model_copy(update={"complete": False}))

    def commit(self, planned: ShardPlan, commit: Commit) -> None:
        if commit.shard.planned() != planned:
            raise HandforgeError(f"{planned.name} came back with {commit.shard.samples} samples, not {planned.count}")
        with (self.work_folder / JOURNAL_NAME).open("a") as journal:
            # Starting with the newline ends any line that a crash left cut off.
            journal.write("\n" + commit.model_dump_json())
            journal.flush()
            os.fsync(journal.fileno())
        (self.work_folder / commit.staged).replace(self.root / planned.name)
        self._shards[planned.name] = commit.shard

    def finish(self, manifest: Manifest) -> Manifest:
        """Write the index and the final manifest."""
        shards = [self._shards[name] for name in sorted(self._shards)]
        index, layout = self.root / INDEX_NAME, manifest.layout()
        index_is_sound = index.is_file() and sha256_of(index) == manifest.index_sha256
        if not index_is_sound or shards != manifest.shards:
            with replacing(index, self.work_folder) as file:
                earlier = read_index(index, layout) if index_is_sound else iter(())
                write_index(file, self._index_tables(earlier, layout), layout)
        manifest = manifest.model_copy(update={"complete": True, "shards": shards, "index_sha256": sha256_of(index)})
        if manifest != read_manifest(self.root):
            self._write_manifest(manifest)
        (self.work_folder / JOURNAL_NAME).unlink(missing_ok=True)
        return manifest

    def _index_tables(self, earlier: Iterator[tuple[str, pa.Table]], layout: Layout) -> Iterator[pa.Table]:
        """Each shard's rows from the cheapest place that has them: its worker, the earlier index, or the tar."""
        staged = {c.shard.name: (self.work_folder / c.staged).with_suffix(".rows") for c in read_journal(self.root)}
        for name in sorted(self._shards):
            if name in staged:
                rows = dict(read_index(staged[name], layout))[name] if staged[name].exists() else None
            else:
                rows = next((table for shard, table in earlier if shard == name), None)
            yield index_table(name, read_tar(self.root / name), layout) if rows is None else rows

    def _has(self, shard: ShardPlan) -> bool:
        record, path = self._shards.get(shard.name), self.root / shard.name
        return bool(record and record.samples == shard.count and path.is_file() and path.stat().st_size == record.bytes)

    def _read_existing(self) -> Manifest | None:
        if (self.root / MANIFEST_NAME).exists():
            return read_manifest(self.root)
        if others := sorted(path.name for path in self.root.glob("*") if not is_clutter(path)):
            raise HandforgeError(
                f"{self.root} holds other files ({others[0]}) and is not a dataset: choose a new folder"
            )
        return None

    def _lock(self) -> None:
        self.work_folder.mkdir(parents=True, exist_ok=True)
        path = self.work_folder / "lock"
        self._lock_file = path.open("a")
        try:
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A writer that has just finished removes the file, and a lock on that file would keep nobody out.
            if not os.path.samestat(os.fstat(self._lock_file.fileno()), path.stat()):
                raise BlockingIOError
        except (BlockingIOError, FileNotFoundError):
            self._lock_file.close()
            raise HandforgeError(f"another job is writing to {self.root}") from None

    def _tidy(self) -> None:
        """Finish any move that was journalled but not made, and drop the shards that were still being written."""
        commits = read_journal(self.root)
        for commit in commits:
            with suppress(FileNotFoundError):
                (self.work_folder / commit.staged).replace(self.root / commit.shard.name)
        for path in self.work_folder.glob("*.part"):
            path.unlink(missing_ok=True)

    def _write_manifest(self, manifest: Manifest) -> None:
        with replacing(self.root / MANIFEST_NAME, self.work_folder) as file:
            file.write(manifest.model_dump_json(indent=1).encode() + b"\n")
