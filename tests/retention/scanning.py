from django.db import connection


def places_holding(word):
    """Every column of every table, whoever made it, in any case and also as bytes."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            columns = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                found |= {f"{table}.{column}" for column, value in zip(columns, row, strict=True) if _has(value, word)}
    return found


def _has(value, word):
    return word in (bytes(value).decode("latin-1") if isinstance(value, bytes | memoryview) else str(value)).lower()
