"""Keeps from the views what a database refuses even to compare with: NUL, lone surrogates and huge ids."""

import json
import re
from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict

from foundation.errors import is_program

LARGEST_INTEGER = 2**63 - 1
REPLACEMENT = "\ufffd"
# An escaped backslash is matched too, so that the letters after it are not taken for an escape.
_IN_JSON = re.compile(r"(\\\\)|\\u0000|[\ud800-\udfff]")


def storable_json(value: Any) -> Any:
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(_IN_JSON.sub(lambda found: found[1] or REPLACEMENT, text))


class StorableMiddleware:
    """For paths, queries and forms. They are decoded as UTF-8, which leaves no surrogates."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        request.path_info = request.path_info.replace("\0", REPLACEMENT)
        return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, args: Any, path_values: dict[str, Any]) -> None:
        if any(isinstance(value, int) and value > LARGEST_INTEGER for value in path_values.values()):
            raise Http404
        if request.META.get("QUERY_STRING"):
            request.GET = _storable(request.GET)  # type: ignore[assignment]
        if request.method == "POST" and not is_program(request):
            request.POST = _storable(request.POST)  # type: ignore[assignment]


def _storable(fields: QueryDict) -> QueryDict:
    cleaned = QueryDict(mutable=True)
    for name, values in fields.lists():
        cleaned.setlist(name.replace("\0", REPLACEMENT), [value.replace("\0", REPLACEMENT) for value in values])
    return cleaned
