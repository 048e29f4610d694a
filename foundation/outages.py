"""Failures of the disk or the database, which pass, told apart from faults of ours, which do not."""

import sqlite3

from django.db import InterfaceError, OperationalError

from foundation.refusals import DiskFull, Unavailable, is_out_of_room

_UNREACHABLE = "The database is unavailable: it cannot be reached. Try again shortly."
_BUSY = "The database is unavailable: it is busy. Try again shortly."


def outage_of(error: BaseException | None) -> Unavailable | None:
    """The refusal for an error that says nothing about the work in hand. It names no host and quotes no data."""
    if isinstance(error, DiskFull):
        return error
    if is_out_of_room(error):
        return DiskFull()
    if isinstance(error, InterfaceError):
        return Unavailable(_UNREACHABLE)
    if isinstance(error, OperationalError):
        cause = error.__cause__
        if isinstance(cause, sqlite3.Error):
            return _of_sqlite(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
        return _of_postgres(getattr(cause, "sqlstate", None))
    return None


def _of_sqlite(code: int) -> Unavailable | None:
    if code == sqlite3.SQLITE_FULL:
        return DiskFull()
    if code == sqlite3.SQLITE_CANTOPEN:
        return Unavailable(_UNREACHABLE)
    if code == sqlite3.SQLITE_IOERR:  # also how it reports a quota
        return DiskFull("The database cannot write its files: the disk is full or failing.")
    return Unavailable(_BUSY) if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) else None


def _of_postgres(state: str | None) -> Unavailable | None:
    """By the SQLSTATE's class. A connection that fails or breaks has none."""
    if state == "53100":
        return DiskFull("The database's disk is full.")
    if state is None or state.startswith(("08", "57P", "58")):
        return Unavailable(_UNREACHABLE)
    return Unavailable(_BUSY) if state.startswith(("40", "53", "55P03")) else None
