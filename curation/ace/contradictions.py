"""Whether two rules say the opposite.

Vectors cannot tell: "Always retry" lies closer to "Never retry" than to any paraphrase. So a contradiction is looked
for in the grammar (English only).
"""

import re
from functools import lru_cache
from typing import NamedTuple

_CLAUSE_END = re.compile(r"[.;!?](?:\s+|$)|\n|,? but ")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|etc)\.")
_CONDITION = re.compile(r"^\s*(?:if|when|while|for)\b(?:\([^()]*\)|[^,:(])*[,:]|(?<=\w )(?:if|when)\b.*")
_TERM = re.compile(r"[0-9]+(?:[.,][0-9]+)*|\w+|[<>]")
_CONTRACTION = re.compile(r"\b(?:\w+n['’]t|cannot|dont)\b")
_NEGATION = re.compile(r"not|never|no|avoid|without|unless|stop|skip|refrain|forbidden|prohibited")
_FILLER = re.compile(
    r"a|an|the|to|of|on|in|at|for|with|from|by|and|or|is|are|be|do|does|it|its|you|your|that|this|any|all|each|every"
    r"|always|must|should|shall|may|can|please|ever|when|if|make|sure|ensure|remember"
)
_ORDERING = {"before", "after", "then", "first", "instead", "than", "over", "prefer", "into", "until", "not"}
_OPPOSITE_WORDS = (
    "before/after enable/disable include/exclude allow/deny accept/reject approve/decline true/false more/less "
    "above/below ascending/descending increase/decrease minimum/maximum min/max first/last oldest/newest "
    "highest/lowest uppercase/lowercase up/down required/optional add/remove keep/discard least/most </>"
)
_SAME_SUBJECT = 0.75  # share of terms that two clauses must have in common


class _Clause(NamedTuple):
    terms: tuple[str, ...]  # in order; of two opposites, always the first
    numbers: tuple[str, ...]
    negated: bool
    opposites: frozenset[str]  # the terms that stood as the second of their pair
    case: frozenset[str]  # the negations and opposites in its condition, which pick a case and command nothing
    ordered: bool  # whether the order of its terms carries meaning


def contradiction(first: str, second: str) -> str:
    """How the two rules contradict each other, or "" when nothing shows that they do."""
    ours, theirs = _clauses(first), _clauses(second)
    # What both rules say cannot be what they disagree on.
    clashes = (_clash(one, other) for one in ours if one not in theirs for other in theirs if other not in ours)
    return next(filter(None, clashes), "")


def _clash(one: _Clause, other: _Clause) -> str:
    if one.case != other.case:
        return ""
    numbers = set(one.numbers) & set(other.numbers)
    ours, theirs = {*one.terms, *numbers}, {*other.terms, *numbers}
    shared = len(ours & theirs)
    negated = one.negated != other.negated
    # A blanket rule also clashes with a longer one that spells out the same case.
    contained = negated and shared == min(len(ours), len(theirs)) and shared >= max(1, len(ours | theirs) / 2.5)
    if not contained and shared < _SAME_SUBJECT * len(ours | theirs):
        return ""
    reversals = {
        "One forbids what the other asks for.": negated,
        "They use opposite words.": len((one.opposites ^ other.opposites) & ours & theirs) % 2 == 1,
        "They name the same things in opposite order.": _swapped(one, other),
    }
    found = [why for why, holds in reversals.items() if holds]
    if one.numbers and other.numbers and one.numbers != other.numbers:
        # "Retry on 429" and "Never retry on 400" speak of different cases.
        return "They give different numbers." if not found and ours == theirs else ""
    return found[0] if len(found) % 2 else ""  # "A before B" and "B after A" agree


def _swapped(one: _Clause, other: _Clause) -> bool:
    """Whether two terms, or runs of terms, have traded places in an otherwise equal clause."""
    if not (one.ordered and other.ordered) or one.terms == other.terms or sorted(one.terms) != sorted(other.terms):
        return False
    # Moving a phrase to the front ("Before B, do A") rotates the clause and keeps its sense.
    return not any(one.terms[at:] + one.terms[:at] == other.terms for at in range(len(one.terms)))


@lru_cache(maxsize=4096)
def _clauses(text: str) -> tuple[_Clause, ...]:
    plain = _ABBREVIATION.sub("", _CONTRACTION.sub("not", text.casefold()))
    clauses = (_clause(part) for part in _CLAUSE_END.split(plain))
    return tuple(clause for clause in clauses if clause.terms)


def _clause(text: str) -> _Clause:
    words = _TERM.findall(text)
    condition, command = _TERM.findall(" ".join(_CONDITION.findall(text))), _TERM.findall(_CONDITION.sub(" ", text))
    negations = [word for word in command if _NEGATION.fullmatch(word)]
    if "forget" in words or "fail" in words[:3]:
        negations = negations[1:]  # "Do not forget to" asks for it
    numbers = tuple(word.replace(",", "") for word in words if word[0].isdigit())
    stems = [
        _stem(word) for word in words if not (word[0].isdigit() or _NEGATION.fullmatch(word) or _FILLER.fullmatch(word))
    ]
    return _Clause(
        terms=tuple(_OPPOSITES.get(stem, stem) for stem in stems),
        numbers=numbers,
        negated=len(negations) % 2 == 1,
        opposites=frozenset(_OPPOSITES[stem] for stem in stems if stem in _OPPOSITES),
        case=frozenset(
            "not" if _NEGATION.fullmatch(word) else _stem(word)
            for word in condition
            if _NEGATION.fullmatch(word) or _stem(word) in _OPPOSITES
        ),
        ordered=not _ORDERING.isdisjoint(words) or {"from", "to"} <= set(words),
    )


def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w\w)(?:ies|ied|ing|ed|es|e|y|(?<!s)s)$", "", word)
    return re.sub(r"(\w)\1$", r"\1", stem).removesuffix("y")


_OPPOSITES = {_stem(second): _stem(first) for first, second in (pair.split("/") for pair in _OPPOSITE_WORDS.split())}
