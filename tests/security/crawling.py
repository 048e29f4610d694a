"""Follows every link, fragment and image of the product, and notes its forms."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urldefrag, urlencode, urljoin, urlsplit

from django.urls import resolve

ADDRESSES = ("href", "src", "hx-get", "action", "formaction", "hx-post")


@dataclass
class Form:
    method: str
    url: str
    fields: dict = field(default_factory=dict)


class Document(HTMLParser):
    def __init__(self, url, html):
        super().__init__()
        self.url, self.elements, self.links, self.forms, self._select = url, [], [], [], None
        self._form = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = {name: value or "" for name, value in attributes}
        self.elements.append((tag, given))
        if tag == "form":
            method = "POST" if given.get("method") == "post" or "hx-post" in given else "GET"
            self._form = Form(method, self._resolved(given.get("action") or given.get("hx-post", "")))
            self.forms.append(self._form)
        elif self._form:
            self._note_field(tag, given)
        self.links += [(self._resolved(given[name]), name == "hx-get") for name in ADDRESSES[:3] if name in given]

    def handle_endtag(self, tag):
        if tag == "form":
            self._form = None

    def _note_field(self, tag, given):
        fields = self._form.fields
        if tag == "option" and self._select and not fields[self._select]:
            fields[self._select] = given.get("value", "")
        if "formaction" in given:
            self.forms.append(Form(self._form.method, self._resolved(given["formaction"]), fields))
        if tag in ("input", "select", "textarea", "button") and given.get("name", "csrf")[:4] != "csrf":
            kind = given.get("inputmode") or given.get("type")
            usual = {"number": "1", "decimal": "1", "numeric": "1", "date": "2026-01-01"}.get(kind, "some words")
            is_needed = "required" in given or tag == "textarea" or given.get("type") == "checkbox"
            fields.setdefault(given["name"], given.get("value") or (usual if is_needed and tag != "select" else ""))
            self._select = given["name"] if tag == "select" else None

    def _resolved(self, address):
        return urldefrag(urljoin(self.url, address)).url


def route_of(url):
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", resolve(urlsplit(url).path).route)


def body_of(answer):
    return b"".join(answer.streaming_content) if answer.streaming else answer.content


def crawl(client, starts, *, per_kind):
    """Yields (url, answer, body, document or None). Addresses are of one kind if route and query names agree."""
    waiting, seen, kinds = deque((url, False) for url in starts), set(), Counter()
    while waiting:
        url, is_fragment = link = waiting.popleft()
        if link in seen or not url.startswith("/") or url.startswith(("//", "/static/", "/oidc/")):
            continue
        seen.add(link)
        query = dict(parse_qsl(urlsplit(url).query))
        kind = route_of(url), is_fragment, query.get("format"), *sorted(query)
        kinds[kind] += 1
        if kinds[kind] > per_kind.get(kind[0], 1):
            continue
        answer = client.get(url, headers={"HX-Request": "true"} if is_fragment else {})
        body = body_of(answer)
        document = Document(url, body.decode()) if answer["Content-Type"].startswith("text/html") else None
        yield url, answer, body, document
        if answer.status_code == 302:
            waiting.append((answer.url, is_fragment))
        elif document:
            waiting += document.links
            searches = (form for form in document.forms if form.method == "GET")
            waiting += [(f"{urlsplit(form.url).path}?{urlencode(form.fields)}", False) for form in searches]
