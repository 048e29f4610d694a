"""How two versions of a procedure differ, in the words that an agent is given."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from procedures.trace.procedure import Procedure
from procedures.trace.prompt import prompt_lines


class Piece(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def diff(old: Procedure, new: Procedure) -> list[list[Piece]]:
    """The lines of the prompt text that differ, word by word where a line was reworded."""
    before, after = prompt_lines(old, numbered=False), prompt_lines(new, numbered=False)
    lines: list[list[Piece]] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            lines += _changed_lines(before[start:end], after[new_start:new_end])
    return lines


def _changed_lines(removed: list[str], added: list[str]) -> Iterator[list[Piece]]:
    for line in added:
        twin = next((old for old in removed if _lead(old) == _lead(line)), None)
        if twin is None:
            yield [Piece("added", line)]
        else:
            removed.remove(twin)
            yield list(_changed_words(twin.split(), line.split()))
    yield from ([Piece("removed", line)] for line in removed)


def _lead(line: str) -> str:
    """The action of a step's line, or the heading of another."""
    return line.split("`")[1] if "`" in line else line.partition(":")[0]


def _changed_words(before: list[str], after: list[str]) -> Iterator[Piece]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if start < end:
            yield Piece("same" if tag == "equal" else "removed", " ".join(before[start:end]))
        if tag in ("replace", "insert"):
            yield Piece("added", " ".join(after[new_start:new_end]))
