"""Trying an expression against an example."""

from collections.abc import Mapping
from typing import Any

from filmroom_client.programs.errors import Stop
from filmroom_client.programs.expressions import evaluate


def value_of(expression: Any, names: Mapping[str, Any]) -> Any:
    """`Stop` itself where the expression has no value."""
    try:
        return evaluate(expression, names)
    except Stop:
        return Stop
