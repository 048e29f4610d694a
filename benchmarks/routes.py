"""Every page and route of the product, found by walking its URL patterns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from django.urls import URLPattern, URLResolver, get_resolver

from filmroom.api import api


class Route(NamedTuple):
    method: str
    template: str  # with its parameters in braces
    role: str | None  # None when it checks none

    def url(self, **values: object) -> str:
        return re.sub(r"{(\w+)}", lambda match: str(values.get(match[1], 1)), self.template)


def _patterns(patterns: Iterable[URLPattern | URLResolver], prefix: str = "/") -> Iterator[tuple[str, object]]:
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from _patterns(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", prefix + str(pattern.pattern)), pattern.callback


def pages() -> list[Route]:
    found = _patterns(get_resolver().url_patterns)
    return [Route("GET", url, getattr(view, "least_role", None)) for url, view in found if not url.startswith("/api/")]


def api_routes() -> list[Route]:
    return [
        Route(method, "/api/v1" + re.sub(r"{\w+:", "{", path), _least_role(operation.auth_callbacks))
        for router in api._get_bound_routers()
        for path, view in router.path_operations.items()
        for operation in view.operations
        for method in operation.methods
    ]


def _least_role(checks: Sequence[object]) -> str | None:
    return getattr(checks[0], "least_role", None) if checks else None
