"""Simulated runs, and what they should cost. Nothing here comes from the product."""

import json
import random
import string
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]
MODEL = "gpt-4o-mini"
# $0.15, $0.075 and $0.60 a million tokens, in billionths of a dollar.
NANOS_PER_TOKEN = {"uncached_input": 150, "cache_read": 75, "output": 600}
START = datetime(2026, 1, 5, tzinfo=UTC)


def nanos_of(run: Json) -> int:
    usages = (step["usage"] for step in run["steps"] if "usage" in step)
    return sum(count * NANOS_PER_TOKEN[bucket] for usage in usages for bucket, count in usage.items())


def refund(draw: random.Random, name: str, workflow: str, *, may_slip: bool = True) -> Json:
    """An agent looks up an order and refunds it. A third of the time it first sends dollars where cents belong."""
    number, cents = draw.randrange(10**6, 10**7), draw.randrange(101, 90_000)
    order = {"order_id": f"O-{number}", "card_id": f"C-{draw.randrange(10**6, 10**7)}", "cents": cents}
    task = f"Refund {order['order_id']} today"
    steps = [
        {"kind": "message", "role": "user", "text": task},
        model_call(draw),
        _tool("get_order", {"order_id": order["order_id"]}, result=order | {"status": "delivered"}),
        model_call(draw),
    ]
    if may_slip and draw.random() < 1 / 3:
        steps += [
            _tool("refund", order | {"cents": cents / 100}, error="cents must be a whole number"),
            model_call(draw),
        ]
    steps.append(_tool("refund", order, result={"order_id": order["order_id"], "status": "refunded"}))
    return {
        "id": name,
        "workflow": workflow,
        "task": {"id": f"task-{number}", "text": task},
        "started_at": (START + timedelta(seconds=draw.randrange(10 * 86_400))).isoformat(),
        "steps": steps,
        "outcome": {"claimed": True, "verified": not may_slip or draw.random() < 0.9},
    }


def model_call(draw: random.Random) -> Json:
    usage = {bucket: draw.randrange(1, 5000) for bucket in NANOS_PER_TOKEN}
    return {"kind": "model", "model": MODEL, "text": "Working on it.", "usage": usage}


def lesson(draw: random.Random) -> str:
    """Made-up words, so that no two lessons are alike."""
    return " ".join("".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(8)) + "."


def trace(draw: random.Random, workflow: str) -> tuple[Json, list[Json]]:
    """A run, and two OTLP requests that make it. The root comes last, and moves the run to its workflow."""
    run: Json = {"id": f"{draw.getrandbits(128):032x}", "steps": [model_call(draw) for _ in range(3)]}
    calls = [_span(run["id"], number, _chat(step["usage"])) for number, step in enumerate(run["steps"], 2)]
    root = _span(run["id"], 1, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": workflow})
    resource = {"attributes": _attributes({"service.name": "unsorted"})}
    parts = (calls[:2], [calls[2], root])
    return run, [{"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]} for spans in parts]


def as_file(runs: list[Json]) -> bytes:
    return "".join(f"{json.dumps(run)}\n" for run in runs).encode()


def _tool(name: str, arguments: Json, **outcome: object) -> Json:
    return {"kind": "tool", "name": name, "arguments": arguments, **outcome}


def _chat(usage: dict[str, int]) -> Json:
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": MODEL,
        "gen_ai.usage.input_tokens": usage["uncached_input"] + usage["cache_read"],
        "gen_ai.usage.cache_read.input_tokens": usage["cache_read"],
        "gen_ai.usage.output_tokens": usage["output"],
    }


def _span(trace_id: str, number: int, attributes: Json) -> Json:
    start = int(START.timestamp() + number) * 10**9
    return {
        "traceId": trace_id,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{1:016x}" if number > 1 else "",
        "name": f"span {number}",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 10**8),
        "attributes": _attributes(attributes),
    }


def _attributes(values: Json) -> list[Json]:
    typed = {
        key: {"intValue" if isinstance(value, int) else "stringValue": str(value)} for key, value in values.items()
    }
    return [{"key": key, "value": value} for key, value in typed.items()]
