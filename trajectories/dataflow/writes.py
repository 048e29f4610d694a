"""Which tools change something. A guess from the name, which a reviewer's mark overrides."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

Marks = Mapping[str, bool]  # tool name: True when a reviewer marked it as a write, False as a read

_READ_VERBS = frozenset(
    "browse calculate can cat check compute count describe exists fetch find get glob grep has inspect is list "  # noqa: SIM905
    "look lookup ls query read retrieve search show think view".split()
)
# Names that put the subject first, as in "web_search" or "orders.get".
_TRAILING_READ_VERBS = frozenset({"fetch", "get", "lookup", "search"})
_WRITE_VERBS = frozenset({"add", "clear", "create", "delete", "remove", "replace", "save", "set", "update"})
_NAMESPACE = re.compile(r"__|[./:]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def is_write(tool: str, marks: Marks | None = None) -> bool:
    if marks and tool in marks:
        return marks[tool]
    return not _is_named_as_read(tool)


@lru_cache(maxsize=4096)
def _is_named_as_read(tool: str) -> bool:
    words = [word.lower() for word in _WORD.findall(_NAMESPACE.split(tool)[-1])]
    if not words or _hides_a_write(words):
        return False
    return words[0] in _READ_VERBS or (words[-1] in _TRAILING_READ_VERBS and words[0] not in _WRITE_VERBS)


def _hides_a_write(words: Sequence[str]) -> bool:
    """As "get_or_create" and "check_in" do. A write that passed for a read would be retried and go unchecked."""
    has_second_verb = any(link in ("and", "or") and verb in _WRITE_VERBS for link, verb in pairwise(words))
    return has_second_verb or tuple(words[:2]) in (("check", "in"), ("check", "out"))
