"""Values that have broken other products, and every way to put one into a sound request."""

import os
import random

IS_FULL_SWEEP = os.environ.get("FILMROOM_SWEEP") == "all"
BAD_TEXTS = [
    *("", " ", "a\x00b", "-1", "0", "1.5", "nan", "inf", "1e400", "1e-400", "1e999999999", "sNaN", "²", "٣", "%", "\\"),
    *("2147483648", "9223372036854775808", "9" * 5000, "0000-00-00", "0001-01-01", "9999-12-31", "../..", "[", "\r\n"),
    "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyzßİ😀", k=9000)),  # too long for an index
    " ".join(f"w{number}" for number in range(1500)),
]
BAD_JSON = [
    *BAD_TEXTS,
    "\ud800",
    None,
    True,
    -1,
    2**31,
    2**63,
    10**400,
    1e308,
    float("nan"),
    [],
    [None],
    {},
    {"\x00": 1},
]


def sample(cases, count, seed=8):
    """A seeded few. FILMROOM_SWEEP=all tries every one, which takes minutes."""
    cases = list(cases)
    return cases if IS_FULL_SWEEP else random.Random(seed).sample(cases, count)


def spoilt(value):
    """Copies of a JSON value, each with one part replaced."""
    yield from BAD_JSON
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: each} for each in spoilt(part))
    elif isinstance(value, list):
        for place, part in enumerate(value):
            yield from ([*value[:place], each, *value[place + 1 :]] for each in spoilt(part))
