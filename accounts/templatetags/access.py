"""The parts of a page that depend on who reads it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django import template
from django.http import HttpRequest
from django.urls import resolve, reverse
from django.utils.http import urlencode
from django.utils.safestring import mark_safe

from foundation.features import Link, extensions, features
from foundation.figures import Notice

register = template.Library()


class Tab(NamedTuple):
    label: str
    url: str
    is_current: bool
    badge: int | None
    group: str


@register.filter
def can(user: Any, role: str) -> bool:
    return bool(getattr(user, "is_authenticated", False) and user.actor.can(role))


def _tabs(request: HttpRequest, links: Iterable[Link]) -> list[Tab]:
    allowed = [link for link in sorted(links, key=lambda link: link.order) if can(request.user, link.role)]
    urls = [reverse(link.url_name) for link in allowed]
    here = request.path.rstrip("/") + "/"
    above = [url for url in urls if url == here or (url != "/" and here.startswith(url.rstrip("/") + "/"))]
    current = max(above, key=len, default=None)
    counters = dict(extensions("navigation_counts"))
    chosen = f"?{urlencode({'workflow': slug})}" if (slug := request.GET.get("workflow")) else ""
    return [
        Tab(
            link.label,
            url + chosen if link.group else url,
            url == current,
            counters[link.url_name]() if link.url_name in counters else None,
            link.group,
        )
        for link, url in zip(allowed, urls, strict=True)
    ]


@register.simple_tag(takes_context=True)
def navigation(context: template.RequestContext) -> list[Tab]:
    return _tabs(context.request, (link for feature in features() for link in feature.navigation))


@register.simple_tag(takes_context=True)
def settings_tabs(context: template.RequestContext) -> list[Tab]:
    return _tabs(context.request, (link for feature in features() for link in feature.settings_tabs))


@register.simple_tag(takes_context=True)
def notices(context: template.RequestContext) -> list[Notice]:
    return [notice for source in extensions("notices") for notice in source() if can(context.request.user, notice.role)]


@register.inclusion_tag("foundation/panels.html", takes_context=True)
def panels(context: template.RequestContext, slot: str, subject_id: int | None = None) -> dict[str, Any]:
    """Load the fragments that other features have for this slot. Without a subject they get the page's query."""
    request = context.request
    wired = sorted((p for feature in features() for p in feature.panels if p.slot == slot), key=lambda p: p.order)
    arguments, query = ([], f"?{request.GET.urlencode()}") if subject_id is None else ([subject_id], "")
    paths = [reverse(p.url_name, args=arguments) for p in wired if can(request.user, p.role)]
    # A browser without JavaScript follows a link to the same page, with the fragments in it.
    if request.method == "GET" and "panels" in request.GET:
        return {"fragments": [_fragment(request, path) for path in paths]}
    inline_url = f"?{urlencode(request.GET.dict() | {'panels': 'inline'})}"
    return {"urls": [path + query for path in paths], "inline_url": inline_url}


def _fragment(request: HttpRequest, path: str) -> str:
    view, arguments, named = resolve(path)
    html: str = view(request, *arguments, **named).content.decode()
    return mark_safe(html)
