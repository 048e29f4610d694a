"""JSON request bodies."""

import json
from contextlib import suppress
from typing import Any

import orjson
from django.http import HttpRequest

from foundation.refusals import Refusal
from foundation.storable import storable_json


class Malformed(Refusal):
    status = 400


def json_body(request: HttpRequest) -> Any:
    """With NUL and lone surrogates replaced."""
    body = request.body
    if b"\\u0000" not in body:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(body)  # it takes no lone surrogate
    try:
        return storable_json(parse_json(body))
    except RecursionError as error:
        raise Malformed("The body is nested too deeply.") from error


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    # The standard parser is slower, but takes what real senders produce: a BOM, UTF-16, NaN, lone surrogates.
    try:
        return json.loads(body)
    except RecursionError as error:
        raise Malformed("The body is nested too deeply.") from error
    except ValueError as error:
        raise Malformed(f"The body is not valid JSON: {error}.") from error
