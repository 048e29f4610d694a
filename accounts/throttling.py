"""What django-axes counts failed attempts by, and what it answers when there have been too many."""

import logging
import secrets
import unicodedata
from collections.abc import Mapping
from ipaddress import ip_network
from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.crypto import constant_time_compare

from foundation.errors import error_response
from foundation.proxies import client_address

log = logging.getLogger(__name__)
BROWSER_COOKIE = "filmroom_browser"
BROWSER_COOKIE_SECONDS = 365 * 24 * 3600
BROWSER_MARK = "\t"  # no user's name holds one
FOLDED_LENGTH = 200  # folding can triple a name, and axes has 255 characters for it and the browser


def folded(name: str) -> str:
    """One spelling for all that sign in as one user. PostgreSQL compares upper case, where ı and i meet."""
    return unicodedata.normalize("NFKC", name).upper().lower().replace(BROWSER_MARK, " ")[:FOLDED_LENGTH]


def counted_name(request: HttpRequest, credentials: Mapping[str, Any] | None) -> str:
    """A browser that has signed in under this name is counted apart, so a stranger at its address cannot lock it."""
    name = folded((credentials or {}).get("username") or "")
    browser = request.get_signed_cookie(BROWSER_COOKIE, default="", salt=name, max_age=BROWSER_COOKIE_SECONDS)
    return f"{name}{BROWSER_MARK}{browser}" if browser else name


def remember_browser(response: HttpResponseBase, name: str) -> None:
    response.set_signed_cookie(
        BROWSER_COOKIE,
        secrets.token_hex(8),
        salt=folded(name),
        max_age=BROWSER_COOKIE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def counted_address(request: HttpRequest) -> str | None:
    address = client_address(request)
    if address is None:
        return None
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(address if address.version == 4 else ip_network((address, 64), strict=False).network_address)


def guess_holds(request: HttpRequest, *, guess: str, secret: str, name: str) -> bool:
    """Compare a secret that is no password, under the same limit as passwords."""
    credentials = {"username": name}
    if not AxesProxyHandler.is_allowed(request, credentials):
        request.axes_locked_out = True  # type: ignore[attr-defined]  # the middleware of axes then answers
        return False
    if constant_time_compare(guess, secret):
        return True
    AxesProxyHandler.user_login_failed(sender=__name__, credentials=credentials, request=request)
    return False


def locked_out(request: HttpRequest, response: HttpResponse, credentials: Mapping[str, Any] | None) -> HttpResponse:
    log.warning("too many failed attempts to sign in from %s", client_address(request))
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    detail = f"Too many failed attempts. Try again in {seconds // 60} minutes, or ask an admin to unlock you."
    refused = error_response(request, detail, status=429)
    refused["Retry-After"] = str(seconds)
    return refused
