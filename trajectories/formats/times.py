"""Times as logs write them."""

from datetime import UTC, datetime, timedelta

from trajectories.formats.values import as_number

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
YEAR_2200 = 7_258_118_400  # in seconds; a later time is taken for no time at all


def read_time(value: object) -> datetime | None:
    """ISO 8601, taken as UTC where it has no zone, or seconds, milli-, micro- or nanoseconds since 1970."""
    number = as_number(value)
    if number is not None:
        return _from_epoch(number)
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value.strip().upper().removesuffix("UTC").rstrip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return moment if 1970 <= moment.year < 2200 else None


def write_time(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def _from_epoch(number: float) -> datetime | None:
    # The units are a thousandfold apart, so only one of them gives a date between 1973 and 2200.
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < YEAR_2200:
            return EPOCH + timedelta(seconds=number / per_second)
    return None
