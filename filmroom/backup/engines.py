from django.db import connection

from filmroom.backup import postgres, sqlite
from filmroom.backup.tables import Engine


def current_engine() -> Engine:
    if connection.vendor == "postgresql":
        return postgres
    return sqlite
