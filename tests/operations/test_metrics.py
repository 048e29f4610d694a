from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from jobs.models import Job, Worker
from ledger.models import Kind
from ledger.services import reserve
from tests.builders import a_run, model_call, stored
from trajectories.models import Workflow

pytestmark = pytest.mark.django_db


def scrape(manager):
    answer = manager.get("/metrics")
    assert answer["Content-Type"].startswith("text/plain; version=0.0.4")
    samples = [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]
    return {(sample.name.removeprefix("filmroom_"), *sample.labels.values()): sample.value for sample in samples}


def test_metrics_need_a_key_of_role_manager(api, client, signed_in):
    visitors = [client, signed_in("admin"), api("agent"), api("manager")]
    assert [visitor.get("/metrics").status_code for visitor in visitors] == [401, 401, 403, 200]


def test_an_empty_installation_reports_zeros_and_no_last_run(api):
    found = scrape(api("manager"))
    assert found["jobs_failed", "learning"] == found["workers", "bookkeeping"] == 0
    assert ("last_run_timestamp_seconds",) not in found


def test_ingest_and_headroom_follow_the_runs(api, run_jobs):
    manager = api("manager")
    stored(
        *(a_run(f"r-{n}", steps=[model_call(cost_usd="2")]) for n in range(3)), a_run(steps=[model_call("odd")], id="x")
    )
    before = scrape(manager)
    run_jobs()
    reserve(key="call", kind=Kind.REFLECT, ceiling_nanos=500_000_000)
    after = scrape(manager)

    assert (before["runs_unbooked",], after["runs_unbooked",]) == (4, 0)
    assert [after[name, "refunds"] for name in ("runs", "steps", "runs_unpriced", "runs_cost_dollars")] == [4, 4, 1, 6]
    assert after["budget_headroom_dollars", "learning", ""] == 19.5
    live = manager.get("/api/v1/budgets").json()["live"]
    assert after["budget_headroom_dollars", "live", ""] == float(live["available_usd"]) > 0
    assert after["last_run_timestamp_seconds",] == pytest.approx(timezone.now().timestamp(), abs=600)


def test_queue_age_counts_only_jobs_that_are_due_and_workers_only_while_they_report(api):
    now, hour = timezone.now(), timedelta(hours=1)
    rows = [{"due_at": now - hour}, {"due_at": now + hour, "waiting_for": "Budget"}, {"status": "failed"}]
    for number, row in enumerate([*rows, {"status": "done", "due_at": now - 5 * hour}]):
        Job.objects.create(handler="any", subject_id=number, queue="learning", **row)
    Worker.objects.create(name="alive", queue="learning", seen_at=now + hour)
    Worker.objects.create(name="dead", queue="learning", seen_at=now - hour)

    found = scrape(api("manager"))

    assert [found[name, "learning"] for name in ("jobs_due", "jobs_paused", "jobs_failed", "workers")] == [1, 1, 1, 1]
    assert 3600 <= found["queue_age_seconds", "learning"] < 7200
    assert found["queue_age_seconds", "bookkeeping"] == 0


def test_a_label_stays_text(api):
    slug = 'é"} 1\nfilmroom_workers{queue="\\'
    Workflow.objects.create(slug=slug, name="odd")
    assert scrape(api("manager"))["runs", slug] == 0


def test_more_workflows_cost_no_more_queries_and_no_step_is_read(api):
    manager, counts = api("manager"), []
    for workflows in (1, 5):
        stored(*(a_run(workflow=f"w-{n}") for n in range(workflows)))
        with CaptureQueriesContext(connection) as queries:
            scrape(manager)
        counts.append(len(queries))
        assert not any("trajectories_step" in query["sql"] for query in queries)
    assert counts[1] <= counts[0] <= 14


def test_health_costs_one_query_and_no_key(client, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert client.get("/healthz").json() == {"ok": True}
