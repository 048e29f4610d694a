"""Who is using the data folder. Any number of commands may, but a restore must be alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings
from filelock import ReadWriteLock, Timeout

from foundation.refusals import Conflict, Unavailable


@cache
def join() -> None:
    """For the rest of this process's life, however it ends."""
    try:
        _lock().acquire_read(timeout=1)
    except Timeout:
        raise Unavailable("A backup is being restored here. Try again when that has ended.") from None


@contextmanager
def sole() -> Iterator[None]:
    try:
        _lock().acquire_write(timeout=1)  # workers outlive a killed server by a moment
    except Timeout:
        raise Conflict(
            f"Filmroom is running on {settings.FILMROOM_HOME}. Stop its servers and workers, and restore again."
        ) from None
    try:
        yield
    finally:
        _lock().release()


@cache
def _lock() -> ReadWriteLock:
    return ReadWriteLock(settings.FILMROOM_HOME / "in-use.lock")
