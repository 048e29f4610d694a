"""Token counts and costs as providers and logs spell them, turned into disjoint buckets."""

from collections.abc import Mapping

from foundation.money import to_nanos
from foundation.usage import Usage
from trajectories.formats.limits import MAX_COST_USD, MAX_TOKENS
from trajectories.formats.values import Json, as_count, as_number, dig, shown, warn

# Each bucket's spellings, the most trusted first. A dot steps into a nested object.
SPELLINGS = {
    "input": ("prompt_tokens", "input_tokens", "promptTokenCount", "prompt_token_count", "inputTokens", "input"),
    "output": (
        "completion_tokens",
        "output_tokens",
        "candidatesTokenCount",
        "candidates_token_count",
        "outputTokens",
        "output",
    ),
    "cache_read": (
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "input_token_details.cache_read",
        "cache_read_input_tokens",
        "cached_input_tokens",
        "cached_tokens",
        "prompt_cache_hit_tokens",
        "input_tokens_cache_read",
        "cachedContentTokenCount",
        "cached_content_token_count",
        "cachedInputTokens",
        "cacheReadInputTokens",
        "cache_read",
    ),
    "cache_write": (
        "cache_creation_input_tokens",
        "input_token_details.cache_creation",
        "prompt_tokens_details.cache_creation_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_write_input_tokens",
        "input_tokens_cache_write",
        "cacheWriteInputTokens",
        "cache_write",
    ),
    "cache_write_1h": (
        "cache_creation.ephemeral_1h_input_tokens",
        "input_token_details.ephemeral_1h_input_tokens",
        "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
    ),
    # Gemini bills thoughts as output, but does not count them within it.
    "thoughts": ("thoughtsTokenCount", "thoughts_token_count"),
}
_PATHS = {bucket: [(name, *name.partition(".")[::2]) for name in names] for bucket, names in SPELLINGS.items()}
# Anthropic and Bedrock count the cache on top of input. Gateways that rename input to prompt_tokens add it in.
_ON_TOP = ("cache_read_input_tokens", "cache_creation_input_tokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_REASONING = (
    ("completion_tokens_details", "reasoning_tokens"),
    ("output_tokens_details", "reasoning_tokens"),
    ("output_token_details", "reasoning"),
    ("reasoning_tokens",),
)

Counts = Mapping[str, tuple[str, object]]  # a key of SPELLINGS: (the source's name for the field, its value)


def read_usage(
    value: object, warnings: list[str], *, field: str = "usage", includes_cache: bool | None = None
) -> Usage | None:
    """A provider's usage object. Unless told, its field names show whether input includes the cache."""
    if not isinstance(value, dict):
        if value is not None:
            warn(warnings, f"{field} is {shown(value)}, not an object; that usage is unknown.")
        return None
    if includes_cache is None:
        includes_cache = "prompt_tokens" in value or not any(name in value for name in _ON_TOP)
    usage = split_usage(_find_counts(value, field), warnings, includes_cache=includes_cache)
    reasoning = next(filter(None, (dig(value, *path) for path in _REASONING)), None)
    return with_reasoning(usage, reasoning, value.get("total_tokens"))


def with_reasoning(usage: Usage | None, reasoning: object, total: object) -> Usage | None:
    """Output nearly always includes reasoning. xAI bills it without counting it there, which shows in its total."""
    if not reasoning or usage is None:
        return usage
    count = as_count(reasoning, most=MAX_TOKENS) or 0
    return usage._replace(output=(usage.output or 0) + count) if count and usage.total + count == total else usage


def split_usage(counts: Counts, warnings: list[str], *, includes_cache: bool) -> Usage | None:
    """Disjoint buckets, or None and a warning when the counts cannot be true. cache_write includes cache_write_1h."""
    known = checked_counts(counts, warnings)
    if not known:
        return None
    uncached, read, long_write = known.get("input"), known.get("cache_read"), known.get("cache_write_1h")
    write = max(known["cache_write"] - (long_write or 0), 0) if "cache_write" in known else None
    if includes_cache and uncached is not None:
        cached = (read or 0) + (write or 0) + (long_write or 0)
        if cached > uncached:
            names = " and ".join(counts[bucket][0] for bucket in known if bucket.startswith("cache") and known[bucket])
            warn(warnings, f"{names} ({cached:,}) exceeds {counts['input'][0]} ({uncached:,}); that usage is unknown.")
            return None
        uncached -= cached
    output = known.get("output", 0) + known["thoughts"] if "thoughts" in known else known.get("output")
    return Usage(uncached, read, write, long_write, output)


def checked_counts(counts: Counts, warnings: list[str]) -> dict[str, int]:
    """The counts that are given; none at all when one of them is no count."""
    known = {}
    for bucket, (name, value) in counts.items():
        if value is None:
            continue
        count = value if type(value) is int and 0 <= value <= MAX_TOKENS else as_count(value, most=MAX_TOKENS)
        if count is None:
            warn(warnings, f"{name} is {shown(value)}, not a count of tokens; that usage is unknown.")
            return {}
        known[bucket] = count
    return known


def read_cost(value: object, warnings: list[str], *, field: str = "cost") -> int | None:
    """Dollars as nanos."""
    if value is None:
        return None
    dollars = as_number(value)
    if dollars is None or not 0 <= dollars <= MAX_COST_USD:
        warn(warnings, f"{field} is {shown(value)}, not an amount of dollars; that cost is unknown.")
        return None
    return to_nanos(dollars)


def _find_counts(usage: Json, field: str) -> Counts:
    counts: dict[str, tuple[str, object]] = {}
    for bucket, paths in _PATHS.items():
        for name, key, rest in paths:
            value = usage.get(key)
            if rest and value is not None:
                for part in rest.split("."):
                    value = value.get(part) if isinstance(value, dict) else None
            if value is not None:
                counts[bucket] = (f"{field}.{name}", value)
                if value:  # gateways fill the spellings that they do not use with zeros
                    break
    return counts
