"""A procedure's conditions as checks that a program can make."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from filmroom_client.programs.expressions import same
from filmroom_client.programs.paths import EACH_ITEM, is_plural, parts_of
from procedures.programs.compiler.values import value_of
from procedures.programs.toollogs.bindings import Case
from procedures.programs.toollogs.examples import Made
from procedures.trace.procedure import Condition
from trajectories.dataflow import facts_of
from trajectories.dataflow.values import walk

OUTCOME_FIELDS = ("status", "state", "result", "ok", "success")


def needs_check(condition: Condition) -> bool:
    """The others only say that earlier steps went through, which the interpreter sees to."""
    return condition.kind in ("record", "shown") or condition.status == "reviewer"


def check_for(condition: Condition, arguments: Mapping[str, Any], cases: Sequence[Case]) -> dict[str, Any] | None:
    """None when nothing that the program has read can settle the condition."""
    if condition.kind == "record":
        subjects = _record_fields(condition, _argument(arguments, condition.argument), cases)
        tests = ({"value": subject, "is": condition.value} for subject in subjects)
    elif condition.kind == "shown":
        shown = str(condition.value)
        showing = (n for n in cases[0].names if all(shown.casefold() in _text(c.names[n]).casefold() for c in cases))
        tests = ({"value": {"$get": name}, "contains": shown} for name in showing)
    else:
        return None
    return next(({"check": test, "because": condition.text} for test in tests), None)


def effect_checks(name: str, calls: Sequence[Made]) -> list[dict[str, Any]]:
    """What a write's answer said about its outcome every time."""
    facts = [facts_of(call.result if isinstance(call.result, dict) else None) for call in calls]
    steady = (key for key in OUTCOME_FIELDS if key in facts[0] and all(own.get(key) == facts[0][key] for own in facts))
    return [{"check": {"value": {"$get": f"{name}.{key}"}, "is": calls[0].result[key]}} for key in steady]


def _argument(arguments: Mapping[str, Any], path: str) -> Any:
    """The expression for a flattened argument; None where a list has several entries, each with a record."""
    node: Any = arguments
    for part in parts_of(path):
        if part == EACH_ITEM:
            node = node[0] if isinstance(node, list) and len(node) == 1 else None
        else:
            node = node.get(part) if isinstance(node, dict) else None
    return node


def _record_fields(condition: Condition, identifier: Any, cases: Sequence[Case]) -> Iterator[Any]:
    if identifier is None:
        return
    sought = [value_of(identifier, case.names) for case in cases]
    latest_first = reversed(cases[0].names.items())
    for path, node in (found for name, value in latest_first for found in walk(value, name)):
        if not isinstance(node, dict) or condition.subject not in node:
            continue
        for key in (key for key, value in node.items() if same(value, sought[0])):
            if is_plural(path):
                yield {"$pick": {"$get": path}, "where": {key: identifier}, "take": condition.subject}
            elif [value_of({"$get": f"{path}.{key}"}, case.names) for case in cases] == sought:
                yield {"$get": f"{path}.{condition.subject}"}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
