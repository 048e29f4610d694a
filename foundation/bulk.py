"""Inserting many rows, about three times as fast as `bulk_create`."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

import orjson
from django.db import connection
from django.db.models import DateTimeField, JSONField, Model

Item = TypeVar("Item")
TimeWriter = Callable[[datetime], object]

# Without an adapter, sqlite3 searches each None for one, which takes as long as the rest of an insert.
sqlite3.register_adapter(type(None), {None: None}.get)


def batched(items: Iterable[Item], size: int) -> Iterable[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def let_others_write() -> None:
    """Between the transactions of a long job. A writer that waits for SQLite's lock looks only ten times a second."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(0.11)


def insert_rows(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values must be ready for the database: no defaults are filled in and no fields convert them."""
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", list(rows))


def insert_objects(model: type[Model], objects: Sequence[Model]) -> None:
    """For models of plain values, times and JSON. Their primary keys are left unset."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    writers: dict[type, Callable[[Any], object]] = {DateTimeField: time_writer(), JSONField: _json_text}
    converted = [(place, writers[type(field)]) for place, field in enumerate(fields) if type(field) in writers]
    rows = list(map(list, map(attrgetter(*(field.attname for field in fields)), objects)))
    for row in rows:
        for place, write in converted:
            row[place] = None if row[place] is None else write(row[place])
    insert_rows(model, [str(field.column) for field in fields], rows)


def time_writer() -> TimeWriter:
    """Makes a time ready for `insert_rows`, ten times as fast as Django's own adapter."""
    if connection.vendor == "sqlite":
        return _sqlite_time
    return lambda moment: moment


def _sqlite_time(moment: datetime) -> str:
    return orjson.dumps(moment.astimezone(UTC))[1 : -len('+00:00"')].decode().replace("T", " ")


def _json_text(value: object) -> str:
    return orjson.dumps(value, default=list).decode()
