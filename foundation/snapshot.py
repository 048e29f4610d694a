from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection

BEGIN = {"postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "sqlite": "BEGIN DEFERRED"}
_is_open = ContextVar("is_open", default=False)


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the same moment, and no writer waits. `atomic` would take SQLite's write lock."""
    if connection.in_atomic_block or _is_open.get():
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(BEGIN[connection.vendor])
        token = _is_open.set(True)
        try:
            yield
        finally:
            _is_open.reset(token)
            cursor.execute("ROLLBACK")
