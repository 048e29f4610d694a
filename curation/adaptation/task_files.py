"""Files of questions and answers, and whether an answer is right."""

import math
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from foundation.refusals import Refusal
from foundation.tables import Row, heading_key, read_table
from foundation.text import open_text
from trajectories.formats.entries import read_entries
from trajectories.formats.redaction import clean_text
from trajectories.formats.sources import UNPACK_ERRORS, Oversized, explain, open_sources
from trajectories.records import Rejection

ASKING = ("instruction", "context", "question")  # together they are the question
COLUMNS = {
    "instruction": (),
    "context": (),
    "question": ("input", "prompt", "problem", "query"),
    "target": ("answer", "expected", "output", "label", "ground_truth"),
}

_NUMBER = re.compile(
    r"(?P<sign>[-+]?)[$€£]?(?P<inner>-?)(?P<digits>(\d{1,3}(,\d{3})+|\d*)(\.\d+)?(e[-+]?\d{1,3})?) ?%?"
)


class Task(NamedTuple):
    question: str
    target: str

    def is_answered_by(self, answer: str) -> bool:
        """Numbers compare by value, so 15 is "15.00" and "$1,200" is 1200; text compares without case and spacing."""
        return _comparable(answer) == _comparable(self.target)


def read_tasks(path: Path) -> tuple[list[Task], list[Rejection]]:
    """JSON Lines, a JSON array or CSV. A bad line never loses the good ones."""
    items = list(_read(path))
    tasks = [each for each in items if isinstance(each, Task)]
    rejected = [each for each in items if isinstance(each, Rejection)]
    if not tasks:
        raise Refusal(f"{rejected[0].where}: {rejected[0].why}" if rejected else f"{path.name} holds no tasks.")
    return tasks, rejected


def _read(path: Path) -> Iterator[Task | Rejection]:
    for source in open_sources([(path, path.name)], None):
        if isinstance(source, Rejection):
            yield source
            continue
        try:
            text = open_text(source.stream)
            if source.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
                rows = read_table(text.read(), COLUMNS, required=[ASKING, "target"])
                yield from (_from_row(row, f"{source.name}, line {row.line}") for row in rows)
            else:
                entries = read_entries(text, source.name, ())
                yield from (each if isinstance(each, Rejection) else _task(each.value, each.where) for each in entries)
        except (*UNPACK_ERRORS, Oversized, Refusal) as error:
            yield Rejection(source.name, str(error) if isinstance(error, Refusal) else explain(error))


def _from_row(row: Row, where: str) -> Task | Rejection:
    if row.surplus:
        return Rejection(where, "It has more cells than the header. Put quotes around text that holds the delimiter.")
    target = row.cells.get("target", "")
    if row.delimiter == ";" and re.fullmatch(r"-?\d+,\d+", target):
        target = target.replace(",", ".")
    return _task(row.cells | {"target": target}, where)


def _task(value: Mapping[str, object], where: str) -> Task | Rejection:
    given = {heading_key(key): item for key, item in value.items() if _is_given(item)}
    found = {
        column: next((str(given[key]).strip() for key in map(heading_key, (column, *others)) if key in given), "")
        for column, others in COLUMNS.items()
    }
    question = "\n\n".join(filter(None, map(found.get, ASKING)))
    if not question or not found["target"]:
        return Rejection(where, f"""It has no {'"target" or "answer"' if question else '"question" or "context"'}.""")
    return Task(clean_text(question), clean_text(found["target"]))


def _is_given(value: object) -> bool:
    # pandas writes a missing cell as NaN.
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _comparable(text: str) -> Decimal | str:
    text = " ".join(text.casefold().replace("−", "-").split()).strip("\"'*` ").removesuffix(".")
    number = _NUMBER.fullmatch(text)
    if number and re.match(r"\.?\d", number["digits"]):
        value = Decimal(number["digits"].replace(",", ""))
        return value.copy_negate() if "-" in number["sign"] + number["inner"] else value
    return text
