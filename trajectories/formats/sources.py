"""Opens a path as the plain files within it: folders are walked, and gzip and zip are unpacked as streams."""

import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, cast

from foundation.refusals import DiskFull, is_out_of_room
from trajectories.formats import limits
from trajectories.formats.reader import Neighbours
from trajectories.records import Rejection

# Inspect compresses its logs with Zstandard, which zipfile reads from Python 3.14 on.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Progress = Callable[[int, int], None]  # bytes read, of how many
UNPACK_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile)


class Source(NamedTuple):
    name: str
    stream: IO[bytes]  # valid until the next source is asked for
    chosen: bool  # named by the user, rather than found in a folder or an archive
    neighbours: Neighbours


class Oversized(Exception):
    """The message says which limit was passed."""


def open_sources(paths: Sequence[tuple[Path, str]], on_progress: Progress | None) -> Iterator[Source | Rejection]:
    files = [(file, label, file == path) for path, name in paths for file, label in _files_under(path, name)]
    sizes = [file.stat().st_size if file.is_file() else 0 for file, _, _ in files]
    meter = _Meter(sum(sizes), on_progress)
    neighbours = Neighbours({label: partial(_open_bytes, file) for file, label, _ in files})
    for (file, label, chosen), size in zip(files, sizes, strict=True):
        try:
            with file.open("rb") as stream:
                meter.start(stream, size)
                yield from _unpack(Source(label, stream, chosen, neighbours), meter, depth=0)
        except (*UNPACK_ERRORS, Oversized) as error:
            yield Rejection(label, explain(error))
        meter.end()


def explain(error: Exception) -> str:
    """Why a file is rejected. Lack of room is no fault of the file, so it stops the import instead."""
    if is_out_of_room(error):
        raise DiskFull("The disk for temporary files is full.") from error
    if isinstance(error, Oversized):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "There is no such file or folder."
    if isinstance(error, EOFError):
        return "The compressed file is cut off. Copy or download it again."
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    return f"The compressed file is damaged or cut off ({error}). Copy or download it again."


def _open_bytes(file: Path) -> IO[bytes]:
    return file.open("rb")


def _files_under(path: Path, name: str) -> list[tuple[Path, str]]:
    if not path.is_dir():
        return [(path, name)]
    found = ((file, file.relative_to(path).as_posix()) for file in sorted(path.rglob("*")) if file.is_file())
    return [(file, f"{name.rstrip('/')}/{inner}") for file, inner in found if not _is_litter(inner)]


def _is_litter(name: str) -> bool:
    # Other dot folders stay: agents keep their logs in ".claude" and ".codex".
    path = PurePosixPath(name)
    return path.name.startswith(".") or bool({"__MACOSX", ".git"} & set(path.parts))


class _Meter:
    """Reports progress through the files on disk, and stops a file that unpacks to more than the limits."""

    def __init__(self, total: int, on_progress: Progress | None) -> None:
        self.total, self.on_progress = total, on_progress or (lambda done, total: None)
        self.finished = self.size = self.unpacked = self.furthest = 0

    def start(self, file: IO[bytes], size: int) -> None:
        self.file, self.size, self.unpacked, self.furthest = file, size, 0, 0
        self._check(size)

    def count(self, unpacked: int) -> None:
        self.unpacked += unpacked
        self._check(self.unpacked)
        position = min(self.file.tell(), self.size) if self.size else 0
        if position - self.furthest >= self.total / 500:
            self.furthest = position
            self.on_progress(self.finished + position, self.total)

    def end(self) -> None:
        self.finished += self.size
        self.size = 0
        self.on_progress(self.finished, self.total)

    def _check(self, size: int) -> None:
        if size > limits.MAX_FILE_BYTES:
            most = limits.MAX_FILE_BYTES // limits.MEGABYTE
            raise Oversized(f"The file holds more than {most:,} MB, which is the limit. Split it.")
        if self.size and size > max(limits.EXPANSION_CHECKED_FROM, self.size * limits.MAX_EXPANSION):
            raise Oversized(
                f"The file unpacks to more than {limits.MAX_EXPANSION} times its size, which is the limit. "
                "If it is a real log, unpack it and import that."
            )


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, meter: _Meter) -> None:
        self._stream, self._meter = stream, meter

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # read1 hands over what came before a cut; read would lose it with the error.
        chunk = self._stream.read1(len(buffer))
        self._meter.count(len(chunk))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _unpack(source: Source, meter: _Meter, depth: int) -> Iterator[Source | Rejection]:
    stream: Any = source.stream
    start = stream.peek(4)[:4]
    is_gzip, is_zip = start.startswith(b"\x1f\x8b"), start in (b"PK\x03\x04", b"PK\x05\x06")
    if not is_gzip and not is_zip:
        yield source._replace(stream=io.BufferedReader(_Metered(stream, meter), 64 * 1024))
    elif depth == limits.MAX_ARCHIVE_DEPTH:
        yield Rejection(source.name, f"Archives are nested more than {depth} deep, which is the limit.")
    elif is_gzip:
        with gzip.open(stream) as inner:
            yield from _unpack(source._replace(stream=cast(IO[bytes], inner)), meter, depth + 1)
    elif depth == 0:
        yield from _members(source, meter, depth)
    else:
        with tempfile.TemporaryFile() as copy:  # a zip is read by seeking, which a compressed stream does slowly
            shutil.copyfileobj(_Metered(stream, meter), copy)
            yield from _members(source._replace(stream=copy), meter, depth)


def _members(source: Source, meter: _Meter, depth: int) -> Iterator[Source | Rejection]:
    try:
        archive = zipfile.ZipFile(source.stream)
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error
    with archive:
        # Of members with one name, the last is the current one.
        members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
        openers = {
            f"{source.name}/{inner}": partial(archive.open, member)
            for inner, member in members.items()
            if not inner.endswith("/") and not _is_litter(inner)
        }
        neighbours = Neighbours(openers)
        for name, opener in openers.items():
            try:
                with opener() as stream:
                    yield from _unpack(Source(name, stream, False, neighbours), meter, depth + 1)
            except (RuntimeError, ValueError):
                yield Rejection(name, "It is encrypted, or compressed by an unusual method. Unpack it first.")
            except UNPACK_ERRORS as error:
                yield Rejection(name, explain(error))
