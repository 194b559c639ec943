"""Where a dataset's files are kept: a folder, or a prefix in an S3 bucket."""

import fcntl
import hashlib
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ..hand.errors import HandforgeError
from ..hand.files import replacing

WORK_FOLDER = ".unfinished"
# Raises if the writer's lock has been lost.
LockCheck = Callable[[], None]


class Store(ABC):
    """Names are relative, with `/`. A missing file raises FileNotFoundError. `str` of a store is for messages."""

    name: str  # the last part of its path
    place: str  # equal for two stores that are one

    @abstractmethod
    def sizes(self, folder: str = "") -> dict[str, int]:
        """Of what is directly in a folder, which need not exist."""

    @abstractmethod
    def open(self, name: str, whole: bool = True) -> BinaryIO:
        """A seekable file. `whole` says that most of it will be read."""

    @abstractmethod
    def read_parts(self, name: str, offsets: Sequence[int], sizes: Sequence[int]) -> list[bytes]:
        """Parts that lie close together."""

    @abstractmethod
    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A file to write and read back, which appears whole once the block has ended well."""

    @abstractmethod
    def move(self, name: str, to: str) -> None: ...

    @abstractmethod
    def remove(self, names: Sequence[str]) -> None:
        """Those that exist."""

    @abstractmethod
    def append(self, name: str, line: bytes) -> None:
        """Durably, and from any thread."""

    @abstractmethod
    def lines(self, name: str) -> list[bytes]:
        """What was appended, if anything. A line may be cut off."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[LockCheck]:
        """Keep other writers out, or refuse if one is at work."""

    @abstractmethod
    def clear_work(self) -> None:
        """Empty the work folder. For the holder of the lock, as the last thing that it does."""

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as file:
            file.write(content)

    def sha256(self, name: str) -> str:
        with self.open(name) as file:
            return digest(file)


Root = Path | str | Store


def digest(file: BinaryIO) -> str:
    """The sha256 of a whole file, which is left at its start."""
    file.seek(0)
    sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return sha256


def scheme_of(path: Path | str) -> str | None:
    """pathlib makes one slash of the two."""
    match = re.match(r"([A-Za-z][A-Za-z0-9]+):/", str(path))
    return match[1].lower() if match else None


def store_at(root: Root) -> Store:
    if isinstance(root, Store):
        return root
    if (scheme := scheme_of(root)) == "s3":
        from .bucket import Bucket

        return Bucket(str(root))
    if scheme:
        raise HandforgeError(f"a dataset is a folder or an s3:// prefix, and {scheme}:// is neither")
    return Folder(Path(root))


class Folder(Store):
    def __init__(self, path: Path) -> None:
        self._shown, self.path = str(path), path.absolute()
        self.name, self.place = path.resolve().name, str(path.resolve())

    def __str__(self) -> str:
        return self._shown

    def sizes(self, folder: str = "") -> dict[str, int]:
        if self.path.is_file():
            raise HandforgeError(f"{self} is a file, not a folder")
        sizes = {}
        with suppress(FileNotFoundError), os.scandir(self.path / folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    sizes[entry.name] = entry.stat().st_size
        return sizes

    def open(self, name: str, whole: bool = True) -> BinaryIO:
        return (self.path / name).open("rb")

    def read_parts(self, name: str, offsets: Sequence[int], sizes: Sequence[int]) -> list[bytes]:
        with open(f"{self.path}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return list(map(partial(os.pread, file.fileno()), sizes, offsets))

    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        work = self.path / WORK_FOLDER
        return replacing(self.path / name, work if work.is_dir() else None)

    def move(self, name: str, to: str) -> None:
        (self.path / name).replace(self.path / to)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def append(self, name: str, line: bytes) -> None:
        with (self.path / name).open("ab") as file:
            # Starting with the newline ends any line that a crash left cut off.
            file.write(b"\n" + line)
            file.flush()
            os.fsync(file.fileno())

    def lines(self, name: str) -> list[bytes]:
        return self.read(name).splitlines() if (self.path / name).exists() else []

    @contextmanager
    def locked(self) -> Iterator[LockCheck]:
        is_new, path = not self.path.exists(), self.path / WORK_FOLDER / "lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # A writer that has just finished removes the file, and a lock on that file would keep nobody out.
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    raise BlockingIOError
            except (BlockingIOError, FileNotFoundError):
                raise HandforgeError(f"another job is writing to {self}") from None
            try:
                yield lambda: None
            finally:
                if is_new:
                    with suppress(OSError):
                        self.path.rmdir()

    def clear_work(self) -> None:
        shutil.rmtree(self.path / WORK_FOLDER, ignore_errors=True)
