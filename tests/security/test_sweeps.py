"""Every page, fragment, export and route, on data full of markup and with requests full of bad values."""

import csv
import io
import json
import re
import sys
import traceback
import zipfile
from functools import partial
from html import unescape
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from markdown_it import MarkdownIt

from tests.filmroom.routes import api_routes, pages
from tests.security.bad_values import BAD_TEXTS, sample, spoilt
from tests.security.crawling import ADDRESSES, Document, Form, body_of, route_of
from tests.security.world import MODEL, PRIVATE, name

pytestmark = pytest.mark.django_db
# What a reviewer has approved is meant for agents, and may quote the runs that it came from.
APPROVED_KNOW_HOW = re.compile(r"/api/v1/(procedures/\d+|workflows/[^/]+/(procedures|route))")


def injected(document):
    def is_injected(tag, given):
        is_inline_script = tag == "script" and "src" not in given and given.get("type") != "application/json"
        leaves = any(given.get(name, "").strip().startswith(("//", "javascript:")) for name in ADDRESSES)
        return tag == "xss" or is_inline_script or leaves or any(name.startswith(("on", "hx-on")) for name in given)

    return [element for element in document.elements if is_injected(*element)]


def rendered(markdown):
    renderer = MarkdownIt("commonmark")
    renderer.validateLink = lambda _: True  # as careless as some viewers are
    return Document("/", renderer.render(markdown))


def test_the_crawl_reaches_every_page_but_those_that_need_more_than_its_data(visited):
    reached = {route_of(url) for url, *_ in visited}
    reached |= {route_of(form.url) for *_, page in visited if page for form in page.forms}
    assert len({page.template for page in pages() if page.role} - reached) <= 12
    assert [url for url, answer, *_ in visited if answer.status_code >= 500] == []


def test_markup_stays_text_in_pages_and_headers(visited):
    assert sum(b"&lt;xss" in body for _, _, body, _ in visited) > len(visited) / 2
    for url, answer, _, page in visited:
        assert not page or injected(page) == [], url
        assert answer["X-Content-Type-Options"] == "nosniff", url
        assert "default-src" in answer["Content-Security-Policy"], url
        assert "X-Xss" not in answer, url
        assert "<" not in "".join(answer.headers.values()), url


def test_markup_stays_text_in_charts(visited):
    found = (re.findall(rb'<script type="application/json">(.*?)</script>', body) for _, _, body, _ in visited)
    figures = [json.dumps(json.loads(figure)) for figures in found for figure in figures]
    assert any("&lt;xss" in figure for figure in figures)
    assert not any("<" in figure for figure in figures)


def test_markup_stays_text_in_exports(world, visited):
    admin = world.people["admin"]
    sheet = body_of(admin.get("/ledger/entries.csv")).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(sheet)) for cell in row]
    assert f"'{MODEL}" in cells
    assert not any(cell.startswith("=") for cell in cells)

    skill = zipfile.ZipFile(io.BytesIO(admin.get(f"/procedures/{world.procedure}/skill.zip").content))
    assert all(re.fullmatch(r"[a-z0-9-]+/(SKILL.md|references/procedure.json)", path) for path in skill.namelist())
    playbook = admin.get("/playbook/export/", {"workflow": world.slug, "format": "markdown"}).text
    for markdown in (playbook, skill.read(skill.namelist()[0]).decode()):
        assert "<xss" in markdown
        assert injected(rendered(markdown)) == []


def test_a_screenshot_is_served_as_an_image_only(world):
    shot = world.people["reviewer"].get(f"/runs/{world.run.pk}/steps/0/screenshot")
    assert (shot["Content-Type"], shot["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert {"sandbox", "default-src 'none'"} <= set(shot["Content-Security-Policy"].split("; "))


@pytest.mark.parametrize("role", ["manager", "agent"])
def test_run_text_is_for_reviewers_only(world, visited, role):
    assert sum(PRIVATE.encode() in body for _, _, body, _ in visited) > 20
    allowed = {page.template for page in pages() if page.role in ("agent", role)}
    answers = {url: world.people[role].get(url) for url, *_ in visited if route_of(url) in allowed}
    for route in api_routes():
        url = route.url(**world.ids())
        if not APPROVED_KNOW_HOW.match(url):
            with transaction.atomic():
                body = sound_bodies(world).get(route.template.removeprefix("/api/v1"), {})
                answers[f"{route.method} {url}"] = world.call(route.method, url, body, role)
                transaction.set_rollback(True)

    assert sum(answer.status_code == 200 for answer in answers.values()) > 10
    assert [url for url, answer in answers.items() if PRIVATE in unescape(body_of(answer).decode()).lower()] == []


def test_an_agent_cannot_have_the_model_reflect_on_a_run_that_it_only_names(world):
    named = {"id": world.run.external_id, "steps": [], "outcome": {"verified": False}}
    path = f"/api/v1/adaptations/{world.adaptation}/attempts"

    assert world.call("POST", path, {"key": "b", "draft": 0, "run": named}).status_code == 409
    assert world.call("POST", f"{path}/b/reflect").status_code == 404


def assert_no_faults(requests):
    """Sends each request to unchanged data, and reports one example for each place where the server failed."""
    found = {}
    for label, send in requests:
        with transaction.atomic():
            answer = send()
            body = body_of(answer)
            if answer.status_code >= 500:
                _, error, trace = answer.exc_info or (None, body[-300:], None)
                ours = [frame for frame in traceback.extract_tb(trace) if sys.prefix not in frame.filename]
                found.setdefault(f"{ours[-1:]} {error!r:.100}", f"{label!r:.400}")
            transaction.set_rollback(True)
    assert not found, "\n".join(f"{place}\n    {example}" for place, example in found.items())


def page_forms(world, visited):
    """One form or link for each set of names that a page takes."""
    chosen = f"?workflow={world.slug}"
    forms = [form for *_, page in visited if page for form in page.forms]
    forms += [Form("GET", urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))) for url, *_ in visited]
    forms += [
        Form("POST", "/sign-in/", {"username": "ada", "password": "wrong", "next": "/"}),
        Form("POST", f"/playbook/rollback/{chosen}", {"version": "0", "seen": "1"}),
        Form("POST", f"/queue/{world.delta}/try/", {"design": "paired", "max_runs": "100", "timeout_minutes": "5"}),
        Form("POST", f"/programs/of-procedure/{world.procedure}/write/", {"source": "{}"}),
        Form("POST", f"/programs/{world.program}/retire/", {"reason": "old"}),
        Form("GET", f"/runs/{world.run.pk}/steps/", {"step": "1"}),
    ]
    kinds = {}
    for form in forms:
        paging = {"cursor": "", "page": ""} if form.method == "GET" and len(form.fields) < 2 else {}
        form.fields.pop("test", None)  # it would call whatever address the webhook is given
        kind = form.method, route_of(form.url), form.fields.get("action"), *sorted(form.fields)
        kinds.setdefault(kind, Form(form.method, form.url, paging | form.fields))
    return [form for form in kinds.values() if form.url != "/sign-out/"]


def test_no_bad_value_in_a_query_or_a_form_breaks_a_page(world, visited):
    def request(form, field, bad):
        admin, fields = world.people["admin"], form.fields | {field: bad}
        send = admin.get if form.method == "GET" else admin.post
        cookies = {name: cookie.value for name, cookie in admin.cookies.items()}
        return (form.method, route_of(form.url), field, bad), lambda: (
            send(form.url, fields),
            admin.cookies.load(cookies),
        )[0]

    forms = {
        (form.method, route_of(form.url), field): form for form in page_forms(world, visited) for field in form.fields
    }
    cases = [(form, field, bad) for (*_, field), form in forms.items() for bad in BAD_TEXTS]
    assert len(cases) > 3000
    assert_no_faults(request(*case) for case in sample(cases, 100))


def test_an_id_too_large_for_a_database_is_not_found(world):
    for page in (page for page in pages() if "_id}" in page.template):
        huge = dict.fromkeys(re.findall(r"{(\w+_id)}", page.template), 2**63)
        assert world.people["admin"].get(page.url(**huge)).status_code == 404, page
    routes = [route for route in api_routes() if "_id}" in route.template]
    urls = [(route, route.url(**dict.fromkeys(world.ids(), 2**63))) for route in routes]
    assert_no_faults((url, partial(world.call, route.method, f"{url}?version=1", {})) for route, url in urls)


def test_no_bad_value_in_a_path_breaks_anything(world):
    def request(route, method, parameter, bad):
        url = route.url(**world.ids() | {parameter: quote(bad, safe="")})
        if url.startswith("/api/"):
            body = sound_bodies(world).get(route.template.removeprefix("/api/v1"))
            return (method, route.template, bad), lambda: world.call(method, f"{url}?version=1", body)
        return (method, route.template, bad), lambda: world.people["admin"].generic(method, url)

    routes = [(route, route.method) for route in api_routes()]
    routes += [(page, method) for page in pages() for method in ("GET", "POST")]
    values = ["0", "a\x00b", "-1", "2147483648", "9223372036854775808", "9" * 5000, BAD_TEXTS[-2]]
    cases = [
        (route, method, parameter, bad)
        for route, method in routes
        for parameter in re.findall(r"{(\w+)}", route.template)
        for bad in values
    ]
    assert_no_faults(request(*case) for case in sample(cases, 100))


def sound_bodies(world):
    judgement = {"success": False, "note": "n", "failure_kind": "", "process_score": 0.5, "uncontrollable": True}
    cited, reason = world.run.external_id, {"reason": "why"}
    steps = [
        {"kind": "model", "model": "m", "usage": {"output": 5}, "cost_usd": "1", "started_at": "2026-01-01T00:00:00Z"},
        {"kind": "tool", "name": "t", "arguments": {"a": 1}, "error": "no"},
        {"kind": "go_back", "to": 0},
    ]
    run = {"id": "r", "workflow": "w", "task": {"id": "t", "text": "Do"}, "playbook": {"version": 1, "cited": ["x"]}}
    run |= {"steps": steps, "outcome": {"score": 1}, "model_calls": 1, "versions": {"agent": "1"}, "route": {"id": "1"}}
    operations = [
        {"type": "ADD", "section": "s", "content": "Be brief."},
        {"type": "UPDATE", "bullet_id": world.bullet, "content": "Be kind."},
    ]
    condition = {"step": "", "part": "entry", "condition": "", "text": "t", "argument": "", "field": ""}
    return {
        "/runs": {"runs": [run]},
        "/verdicts": {"verdicts": [judgement | {"workflow": world.slug, "run_id": cited, "task_id": "", "trial": ""}]},
        "/runs/{run_id}/verdicts": judgement,
        "/workflows/{slug}/deltas": {"operations": operations, "evidence": [{"run": cited, "step": 1, "note": "n"}]}
        | reason,
        "/deltas/{delta_id}/approve": {"content": "Be exact."},
        "/deltas/{delta_id}/reject": reason,
        "/workflows/{slug}/adaptations": {"mode": "online", "fingerprint": "f"},
        "/adaptations/{adaptation_id}/attempts": {
            "key": "b",
            "draft": 0,
            "run": {"steps": steps[1:2]},
            "feedback": "f",
        },
        "/adaptations/{adaptation_id}/finish": {"draft": 0, "before": "a", "after": "a"},
        "/workflows/{slug}/forks/advice": {
            "steps": steps,
            "failed": True,
            "agent_version": "1",
            "task": "t",
            "run": "r",
        },
        "/budgets": {"margin": "10", "attempt_cap": "1", "monthly_cap": "5", "time_zone": "Asia/Tokyo"},
        "/prices": {
            "model": "m",
            "dollars_per_million": {"uncached_input": "1", "output": "2", "cache_read": "0.1"},
            "since": "2026-01-01",
            "confirmed": True,
        },
        "/procedures/{procedure_id}/edits": {"action": "add_condition"} | condition,
        "/procedures/{procedure_id}/reject": reason,
        "/procedures/{procedure_id}/retire": reason,
        "/procedures/{procedure_id}/programs": {"document": world.document},
        "/programs/{program_id}/reject": reason,
        "/programs/{program_id}/checks": {"trials": [{"task": "t", "status": "served", "verified": True} | reason]},
        "/workflows/{slug}/route": {"task": {"text": "Refund O-7"}, "tools": ["refund"]},
        "/workflows/{slug}/trials/assign": {"kind": "delta", "task": "t", "run": "r"},
        "/trials": {"proposal": world.delta, "design": "paired", "max_runs": 100, "timeout_minutes": 5},
    }


def test_no_bad_value_in_a_body_or_a_query_breaks_a_route(world):
    def request(route, query, body):
        url = f"{route.url(**world.ids())}?{urlencode(query)}"
        return (route.template, changed(query, body, route)), lambda: world.call(route.method, url, body)

    def changed(query, body, route):
        return re.sub(r"(.{24})[^\"]{30,}", r"\1…", json.dumps([query, body]))

    paths, cases = world.call("GET", "/api/v1/openapi.json").json()["paths"], []
    for route in api_routes():
        body = None if route.method == "GET" else sound_bodies(world).get(route.template.removeprefix("/api/v1"))
        declared = paths[route.template][route.method.lower()]["parameters"]
        query = {"version": 2, "by": "model", "first": MODEL, "second": name("other")} if declared else {}
        cases += [(route, query, each) for each in (spoilt(body) if body else ())]
        names = [each["name"] for each in declared if each["in"] == "query"]
        cases += [(route, query | {name: bad}, body) for name in names for bad in BAD_TEXTS]
    assert len(cases) > 5000
    assert_no_faults(request(*case) for case in sample(cases, 200))


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(world):
    import schemathesis

    document, requests = world.call("GET", "/api/v1/openapi.json").json(), []
    operations = [found.ok() for found in schemathesis.openapi.from_dict(document).get_all_operations()]

    def send(case):
        path = case.path.format_map(world.ids())  # made-up ids would end at 404
        body = case.body if isinstance(case.body, dict | list) else None
        answer = world.call(case.method, f"{path}?{urlencode(case.query or {}, doseq=True)}", body)
        assert str(answer.status_code) in {*document["paths"][case.path][case.method.lower()]["responses"], "500"}
        return answer

    for operation in operations:

        @settings(max_examples=3, phases=[Phase.generate])
        @given(operation.as_strategy())
        def collect(case):
            requests.append(((case.method, case.path, case.query, case.body), partial(send, case)))

        collect()
    assert len(operations) == len(api_routes())
    assert_no_faults(requests)
