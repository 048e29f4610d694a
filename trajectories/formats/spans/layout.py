"""Which of the many known attribute names a span uses. A tracer's spans share a few layouts, so each is found once."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from trajectories.formats.spans import names
from trajectories.formats.values import Json

_MOST_KEYS_CACHED = 64  # beyond that they are flattened messages, and the layout will hardly come again
_MESSAGES = ("gen_ai.input.messages", "gen_ai.output.messages", "events")


class Layout(NamedTuple):
    """Each single name is the first of its group in `names` that the span has; failing that, one that it lacks."""

    agent: str
    model: str
    provider: str
    tool: str
    call_id: str
    input: str
    output: str
    arguments: str
    result: str
    total_tokens: str
    reasoning_tokens: str
    kinds: Sequence[str]
    tokens: Sequence[tuple[str, str]]  # a name and its bucket
    costs: Sequence[str]  # to be added up
    flat_messages: Sequence[str]
    has_messages: bool
    has_marks: bool


def layout_of(attributes: Json) -> Layout:
    return _cached_layout(*attributes) if len(attributes) <= _MOST_KEYS_CACHED else _layout(attributes)


@lru_cache(maxsize=512)
def _cached_layout(*keys: str) -> Layout:
    return _layout(dict.fromkeys(keys))


def _layout(keys: Collection[str]) -> Layout:
    def present(group: Sequence[str]) -> list[str]:
        return [name for name in group if name in keys]

    def preferred(group: Sequence[str]) -> str:
        return (present(group) or group)[0]

    flat_messages = [key for key in keys if key.startswith(names.FLAT_PROMPT + names.FLAT_REPLY)]
    return Layout(
        agent=preferred(names.AGENT),
        model=preferred(names.MODEL),
        provider=preferred(names.PROVIDER),
        tool=preferred(names.TOOL),
        call_id=preferred(names.CALL_ID),
        input=preferred(names.INPUT),
        output=preferred(names.OUTPUT),
        arguments=preferred(names.ARGUMENTS),
        result=preferred(names.RESULT),
        total_tokens=preferred(names.TOTAL_TOKENS),
        reasoning_tokens=preferred(names.REASONING_TOKENS),
        kinds=present(names.KIND),
        tokens=[(name, bucket) for bucket, group in names.TOKENS.items() for name in present(group)],
        costs=present(names.COST)[:1] or present(names.COST_PARTS),
        flat_messages=flat_messages,
        has_messages=bool(flat_messages or present(_MESSAGES)),
        has_marks=any(key.startswith("filmroom.") for key in keys),
    )
