"""dataset.json, and the journal that stands in for its list of shards while a job runs."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..hand.errors import HandforgeError
from ..hand.skeleton import JOINT_NAMES, PARENTS
from .plan import Plan, ShardPlan
from .sample import FIELDS, HAND_FIELDS, MEMBERS, RENDER_MEMBERS, Layout

FORMAT_VERSION = 1
MANIFEST_NAME = "dataset.json"
WORK_FOLDER = ".unfinished"
JOURNAL_NAME = "journal.jsonl"


class ShardRecord(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+-[0-9]{6,}\.tar$")]
    samples: int
    bytes: int
    sha256: str
    ganerated: int = 0
    drifted: int = 0  # samples whose translation was dropped

    def planned(self) -> ShardPlan:
        split, _, number = self.name.removesuffix(".tar").rpartition("-")
        return ShardPlan(split, int(number), self.samples)


class Commit(BaseModel):
    """A line of the journal. It is written before the shard moves into place from its staged name."""

    shard: ShardRecord
    staged: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+\.part$")]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")

    format: str = "handforge"
    format_version: int = FORMAT_VERSION
    complete: bool = False
    samples: int
    seed: int
    engine: str
    generator: int = 1
    config: dict[str, Any]
    shared_between_splits: list[str]
    versions: list[dict[str, str]]
    hand_model: int = 1
    joint_set: dict[str, Any] = {"name": "hand21", "joints": list(JOINT_NAMES), "parents": [-1, *PARENTS[1:].tolist()]}
    members: list[str] = list(MEMBERS)
    fields: list[str] = list(FIELDS)
    hand_fields: list[str] = list(HAND_FIELDS)
    index_sha256: str | None = None
    shards: list[ShardRecord] = []

    def plan(self) -> Plan:
        return Plan(self.config["splits"], self.seed, self.config["shard_size"], self.config["sequence_length"])

    @property
    def holds_renders(self) -> bool:
        return "jpg" not in self.members

    def layout(self) -> Layout:
        """As far as this version knows it."""
        return Layout(RENDER_MEMBERS if self.holds_renders else MEMBERS, tuple(f for f in FIELDS if f in self.fields))

    def check_split(self, root: Path, split: str | None) -> None:
        if split is not None and split not in self.config["splits"]:
            raise HandforgeError(f"{root} has no split `{split}`, only {', '.join(self.config['splits'])}")


def read_manifest(root: Path) -> Manifest:
    """The manifest as it is stored: the shards of an unfinished job are in its journal."""
    path = root / MANIFEST_NAME
    if not path.is_file():
        raise HandforgeError(
            f"{root} is not a dataset: it " + (f"has no {path.name}" if root.exists() else "does not exist")
        )
    try:
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or content.get("format") != "handforge":
            raise HandforgeError(f"{root} is not a handforge dataset: its {path.name} is of some other kind")
        if content.get("format_version") != FORMAT_VERSION:
            version = content.get("format_version")
            raise HandforgeError(
                f"{root} has format version {version}; upgrade handforge, which reads {FORMAT_VERSION}"
            )
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise HandforgeError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except ValueError as error:
        raise HandforgeError(f"{path} is damaged: {error}") from error


def read_journal(root: Path) -> list[Commit]:
    path, commits = root / WORK_FOLDER / JOURNAL_NAME, []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            commits.append(Commit.model_validate_json(line))
        except ValidationError:
            continue  # cut off by a crash or a full disk, so its shard never moved
    return commits


def committed_shards(root: Path, manifest: Manifest) -> dict[str, ShardRecord]:
    """By name, with those of a job that is running or was stopped."""
    return {shard.name: shard for shard in (*manifest.shards, *(commit.shard for commit in read_journal(root)))}
