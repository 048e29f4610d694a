"""The model, text and token usage in a provider's reply: an SDK object, its JSON, or the pieces of a stream.

Reads OpenAI's Chat Completions and Responses, and Anthropic's Messages.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

COUNTS = (
    *("prompt_tokens", "prompt_tokens_details", "completion_tokens", "completion_tokens_details", "total_tokens"),
    *("input_tokens", "input_tokens_details", "output_tokens", "output_tokens_details"),
    *("prompt_cache_hit_tokens", "cached_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation"),
)


@dataclass
class Reading:
    model: str = ""
    pieces: list[str] = field(default_factory=list)
    usage: dict[str, int] = field(default_factory=dict)
    _counts: dict[str, Any] = field(default_factory=dict)  # as the provider names them; a stream gives them in parts

    def add(self, reply: object) -> None:
        """Take in a whole reply, or the next event of a stream."""
        if isinstance(reply, str):
            self.pieces.append(reply)
            return
        # Streams wrap the reply: Anthropic's in `message`, OpenAI's Responses in `response`.
        whole = _get(reply, "response") or _get(reply, "message") or reply
        self.model = _get(whole, "model") or self.model
        self._counts |= {name: count for name in COUNTS if (count := _get(_get(whole, "usage"), name)) is not None}
        self.usage = read_usage(self._counts)
        self.pieces += [piece for piece in _texts(reply) if isinstance(piece, str)]

    def fields(self) -> dict[str, Any]:
        return {"model": self.model or None, "text": "".join(self.pieces), "usage": self.usage or None}


def read_usage(usage: object) -> dict[str, int]:
    """Disjoint buckets. OpenAI's input count includes the cached tokens, and Anthropic's does not."""
    given = _first(usage, "prompt_tokens", "input_tokens")
    details = _first(usage, "prompt_tokens_details", "input_tokens_details")
    read, written = _get(usage, "cache_read_input_tokens"), _get(usage, "cache_creation_input_tokens")
    if details is not None or _get(usage, "prompt_tokens") is not None:
        read = _get(details, "cached_tokens") or _first(usage, "prompt_cache_hit_tokens", "cached_tokens") or read or 0
        written = _get(details, "cache_write_tokens") or written
        given = None if given is None else given - read - (written or 0)
    for_an_hour = _get(_get(usage, "cache_creation"), "ephemeral_1h_input_tokens") or None
    buckets = {
        "uncached_input": given,
        "cache_read": read,
        "cache_write": None if written is None else written - (for_an_hour or 0),
        "cache_write_1h": for_an_hour,
        "output": _first(usage, "completion_tokens", "output_tokens"),
    }
    known = {bucket: count for bucket, count in buckets.items() if count is not None}
    # xAI bills reasoning as output without counting it there, which shows in its total.
    reasoning = _get(_first(usage, "completion_tokens_details", "output_tokens_details"), "reasoning_tokens")
    if reasoning and sum(known.values()) + reasoning == _get(usage, "total_tokens"):
        known["output"] = known.get("output", 0) + reasoning
    return known


def _texts(reply: object) -> list[object]:
    if choices := _get(reply, "choices"):
        message = _first(choices[0], "message", "delta")
        return [_first(message, "content", "refusal")]
    if (delta := _get(reply, "delta")) is not None:
        return [delta if _get(reply, "type") == "response.output_text.delta" else _get(delta, "text")]
    items = _get(reply, "output") or [reply]
    blocks = [block for item in items for block in _get(item, "content") or ()]
    return [_get(block, "text") for block in blocks if _get(block, "type") in ("text", "output_text")]


def _get(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _first(value: object, *names: str) -> Any:
    return next((found for name in names if (found := _get(value, name)) is not None), None)
