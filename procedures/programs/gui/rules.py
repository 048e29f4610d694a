"""The locators and value rules that could explain one recorded action, simplest first."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

from filmroom_client.pages.locators import Element, Snapshot, find, row_of
from filmroom_client.programs.expressions import DATE_LAYOUTS, evaluate
from filmroom_client.programs.templates import tidy
from procedures.programs.compiler.values import is_redacted, value_of
from procedures.programs.gui.traces import Action

Names = Mapping[str, Any]
Locator = dict[str, Any]

MAX_CONSTANTS = 2
CASES = ("upper", "lower", "title")


class ValueRule(NamedTuple):
    expression: Any = None
    read: Locator | None = None  # set when the value is the text of another element

    def gives(self, action: Action, names: Names) -> bool:
        if self.read is None:
            return bool(value_of(self.expression, names) == action.value)
        found = found_by(self.read, action.page, names)
        return len(found) == 1 and action.page["elements"][found[0]].get("text") == action.value


def get(name: str) -> dict[str, str]:
    return {"$get": name}


def found_by(locator: Locator, page: Snapshot, names: Names) -> list[int]:
    return find(page, evaluate(locator, names))


def locators_for(page: Snapshot, element: Element, names: Names) -> Iterator[Locator]:
    """Tag, slots and the fewest constants. Slots come first: an id that three runs share may be chance."""
    bound, constants = _parts(page, element, names)
    for slots in (*(group for size in (2, 1) for group in combinations(bound, size)), ()):
        # A bare tag would go on matching whatever took the element's place.
        for size in range(0 if slots or not constants else 1, MAX_CONSTANTS + 1):
            for fixed in combinations(constants, size):
                yield _merged([{"tag": element["tag"]}, *slots, *fixed])


def value_rules(action: Action, names: Names, others: Sequence[tuple[Names, Sequence[Action]]]) -> Iterator[ValueRule]:
    """`others` holds every trace's names and actions, for rules that no single trace can show."""
    if action.value is None:
        yield ValueRule()
        return
    texts = {name: value for name, value in names.items() if isinstance(value, str)}
    fitting = [rule for name in texts for rule in _spellings(name) if value_of(rule, names) == action.value]
    yield from map(ValueRule, [*fitting, *_embeddings(action.value, texts)])
    if not is_redacted(action.value):
        yield ValueRule(action.value)
    for source, chooser in permutations(texts, 2):
        if switch := _case_switch(source, chooser, others):
            yield ValueRule(switch)
    for element in action.page["elements"]:
        if element.get("text") == tidy(action.value):
            readers = locators_for(action.page, {**element, "text": ""}, names)
            yield from (ValueRule(read=each) for each in readers if action.value not in each.get("row", {}).values())


def _parts(page: Snapshot, element: Element, names: Names) -> tuple[list[Locator], list[Locator]]:
    row = {name: text for name, text in row_of(page, element).items() if not name.startswith("$")}  # no operators
    slots = {value: name for name, value in names.items() if isinstance(value, str)}
    bound: list[Locator] = [{key: get(slots[element[key]])} for key in ("text", "label") if element.get(key) in slots]
    bound += [{"row": {name: get(slots[text])}} for name, text in row.items() if text in slots]
    constants = [{key: element[key]} for key in ("id", "label", "text", "name") if element.get(key)]
    constants += [{"class": name} for name in element.get("classes", [])[:3]]
    constants += [{key: element[key]} for key in ("type", "field") if element.get(key)]
    constants += [{"row": {name: text}} for name, text in list(row.items())[:2]]
    return bound[:4], constants


def _merged(parts: Sequence[Locator]) -> Locator:
    merged: Locator = {}
    for part in parts:
        for key, value in part.items():
            merged[key] = {**value, **merged.get(key, {})} if key == "row" else merged.get(key, value)
    return merged


def _spellings(name: str) -> Iterator[Any]:
    yield get(name)
    yield from ({"$convert": get(name), "to": case} for case in CASES)
    yield from ({"$date": get(name), "from": old, "to": new} for old, new in permutations(DATE_LAYOUTS, 2))


def _embeddings(value: str, texts: Mapping[str, str]) -> Iterator[Any]:
    """A slot inside fixed text, as in an address."""
    for name, text in texts.items():
        before, found, after = value.partition(text)
        if found and (before or after) and not is_redacted(value):
            yield {"$join": [part for part in (before, get(name), after) if part]}


def _case_switch(source: str, chooser: str, traces: Sequence[tuple[Names, Sequence[Action]]]) -> Any:
    """One slot says in which case another is typed."""
    cases: dict[str, Any] = {}
    for names, actions in traces:
        typed = {action.value for action in actions}
        rules = [rule for rule in list(_spellings(source))[: 1 + len(CASES)] if value_of(rule, names) in typed]
        if not rules or not isinstance(names.get(chooser), str):
            return None
        cases.setdefault(names[chooser], rules[0])
    return {"$switch": get(chooser), "cases": dict(sorted(cases.items()))} if 1 < len(cases) < len(traces) else None
