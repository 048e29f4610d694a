"""One lesson for each error that recurs across tasks, with its cause and fix where the runs show them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from curation.ace.reflector import wording
from curation.ace.reflector.causes import Accepted, Cause, find_cause
from curation.ace.reflector.digests import Fix
from curation.ace.reflector.lessons import (
    MIN_TASKS,
    MISTAKES,
    STRATEGIES,
    Citation,
    Lesson,
    Seen,
    code,
    count_runs,
    count_tasks,
    listed,
    samples,
    spread,
)
from curation.ace.reflector.messages import MASK, is_informative, is_not_found, words_of
from foundation.wording import counted
from trajectories.dataflow import field_name


class Remedy(NamedTuple):
    """A part of a fix that most recoveries shared."""

    name: str  # an argument path or a tool
    recoveries: list[Seen]


@dataclass(frozen=True)
class Card:
    tool: str
    pattern: str
    rejections: list[Seen]
    cause: Cause | None
    changed: Remedy | None
    called_first: Remedy | None
    instead: Remedy | None
    resent: Remedy | None

    def is_about(self, invented_fields: Collection[str]) -> bool:
        """Whether the lesson on one of these invented identifiers already covers the card."""
        blamed = ((seen, seen.call.refused.invented) for seen in self.rejections if seen.call.refused)
        covered = (seen for seen, paths in blamed if any(field_name(path) in invented_fields for path in paths))
        return 2 * count_runs(covered) >= count_runs(self.rejections)

    @property
    def is_useful(self) -> bool:
        learnt = self.cause or self.instead or self.resent or (self.called_first and not is_not_found(self.pattern))
        return bool(learnt) or is_informative(self.pattern)


def error_groups(calls: Iterable[Seen]) -> dict[tuple[str, str], list[Seen]]:
    groups = defaultdict(list)
    for seen in calls:
        if seen.call.refused and not seen.call.refused.ran:
            groups[seen.call.tool, group_name(seen.call.refused.pattern)].append(seen)
    return groups


def group_name(pattern: str) -> str:
    return " ".join(pattern.casefold().replace(MASK, " ").split())


def error_key(tool: str, pattern: str) -> str:
    return f"error:{tool}:{group_name(pattern)}"


def error_cards(calls: Sequence[Seen]) -> list[Card]:
    by_tool = defaultdict(list)
    for seen in calls:
        if not seen.call.refused:
            by_tool[seen.call.tool].append(seen)
    accepted = defaultdict(lambda: Accepted([]), {tool: Accepted(each) for tool, each in by_tool.items()})
    groups = error_groups(calls).items()
    return [_card(tool, group, accepted[tool]) for (tool, _), group in groups if count_tasks(group) >= MIN_TASKS]


def error_lessons(cards: Iterable[Card], invented_fields: Collection[str]) -> list[Lesson]:
    useful = [card for card in cards if card.is_useful and not card.is_about(invented_fields)]
    useful.sort(key=lambda card: (card.cause is None, -count_tasks(card.rejections), card.tool, card.pattern))
    return [_lesson(card) for card in useful]


def _card(tool: str, rejections: list[Seen], accepted: Accepted) -> Card:
    pattern = Counter(seen.call.refused.pattern for seen in rejections if seen.call.refused).most_common(1)[0][0]
    fixes = list(_fixes(rejections))
    same_tool = [(seen, fix) for seen, fix in fixes if not fix.instead]
    return Card(
        tool,
        pattern,
        rejections,
        find_cause(pattern, rejections, accepted),
        changed=_shared([(seen, fix.changed) for seen, fix in same_tool], pattern),
        called_first=_shared([(seen, fix.called_first) for seen, fix in same_tool], pattern),
        instead=_shared([(seen, (fix.instead,) if fix.instead else ()) for seen, fix in fixes], pattern),
        resent=_shared([(seen, (tool,) if fix.as_it_was else ()) for seen, fix in same_tool], pattern),
    )


def _fixes(rejections: Iterable[Seen]) -> Iterator[tuple[Seen, Fix]]:
    for seen in rejections:
        if seen.call.refused and seen.call.refused.fix:
            yield seen, seen.call.refused.fix


def _shared(recoveries: Sequence[tuple[Seen, tuple[str, ...]]], pattern: str) -> Remedy | None:
    by_name = defaultdict(list)
    for seen, names in recoveries:
        for name in names:
            by_name[name].append(seen)
    majority = count_runs(seen for seen, _ in recoveries) / 2
    common = [Remedy(*item) for item in by_name.items() if count_tasks(item[1]) >= MIN_TASKS]
    return max(
        (remedy for remedy in common if count_runs(remedy.recoveries) > majority),
        key=lambda remedy: (count_runs(remedy.recoveries), len(words_of(field_name(remedy.name)) & words_of(pattern))),
        default=None,
    )


def _lesson(card: Card) -> Lesson:
    return Lesson(
        kind="error",
        key=error_key(card.tool, card.pattern),
        content=" ".join(_advice(card)),
        reason=" ".join(_reason(card)),
        evidence=tuple(_evidence(card)),
        tasks=count_tasks(card.rejections),
        section=STRATEGIES if not card.cause and (card.instead or card.resent) else MISTAKES,
    )


def _advice(card: Card) -> Iterator[str]:
    tool, failing = code(card.tool), f"If {code(card.tool)} fails with “{card.pattern}”"
    if card.cause:
        yield wording.instruction(card.tool, card.cause.condition)
        if card.instead:
            yield f"{_when_instead(card.cause, card.instead)}, use {code(card.instead.name)} instead."
    elif card.instead:
        yield f"{failing}, try {code(card.instead.name)} instead."
    elif card.resent:
        yield f"{failing}, send the same call again before giving up: this error can pass."
    elif card.called_first and not card.changed:
        yield f"Call {code(card.called_first.name)} before {tool}, which otherwise can fail with “{card.pattern}”."
    else:
        yield wording.from_message(card.tool, card.pattern)
        if card.changed and len({trait for trait in card.rejections[0].call.traits if trait.startswith("given")}) > 1:
            helped = card.called_first and count_tasks(card.called_first.recoveries) > MIN_TASKS
            helper = f", with the help of {code(card.called_first.name)}" if card.called_first and helped else ""
            yield f"The argument to check is {code(card.changed.name.removesuffix('[]'))}{helper}."


def _when_instead(cause: Cause, instead: Remedy) -> str:
    """Name the state in which the other tool worked, when it was always the same one."""
    trait, required = cause.condition
    feature = str(trait._replace(value=""))
    values = {t.removeprefix(feature) for seen in instead.recoveries for t in seen.call.traits if t.startswith(feature)}
    if required and trait.kind == "fact" and len(values) == 1:
        return f"If it is {code(values.pop())}"
    return "Where that is not possible" if required else "In that case"


def _reason(card: Card) -> Iterator[str]:
    times = counted(len(card.rejections), "time")
    yield f"Avoids a rejected call: {code(card.tool)} answered “{card.pattern}” {times}, in {spread(card.rejections)}."
    if cause := card.cause:
        yield (
            f"In {len(cause.explained)} of those {cause.rejected_runs} runs {wording.describe(cause.condition)},"
            f" against {cause.accepted_hits} of {counted(cause.accepted_calls, 'accepted call')}."
        )
    for remedy, action in (
        (card.changed, "changing {}"),
        (card.called_first, "calling {} first"),
        (card.instead, "using {} instead"),
        (card.resent, "sending {} again unchanged"),
    ):
        if remedy:
            runs = counted(count_runs(remedy.recoveries), "run")
            yield f"{runs} got past it by {action.format(code(remedy.name))}."


def _evidence(card: Card) -> Iterator[Citation]:
    shown = card.cause.explained if card.cause else card.rejections
    fixed = {seen.run: (seen, fix) for seen, fix in _fixes(card.rejections)}
    # Runs that also show the fix come first, and cite the rejection that the fix answered.
    ordered = sorted(shown, key=lambda seen: seen.run not in fixed)
    for seen in samples(ordered, limit=8):
        last, fix = fixed.get(seen.run, (seen, None))
        rejection = last if not card.cause or card.cause.condition.fires(last.call.traits) else seen
        yield Citation(seen.run, rejection.call.step, "Rejected")
        if fix:
            yield Citation(seen.run, fix.step, describe_fix(fix))


def describe_fix(fix: Fix) -> str:
    if fix.instead:
        return f"Used {code(fix.instead)} instead"
    changes = [f"calling {listed(fix.called_first[:3])}"] if fix.called_first else []
    changes += [f"changing {listed(fix.changed[:3])}"] if fix.changed else []
    if fix.as_it_was:
        return "Accepted when sent again unchanged"
    return f"Accepted after {' and '.join(changes) or 'other writes'}"
