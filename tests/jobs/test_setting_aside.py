"""A run that crashes one subscriber."""

import errno

import pytest
from django.utils import timezone

from jobs import runner
from jobs.models import Job
from ledger.services import booking
from tests.builders import a_run, stored
from trajectories import backlog
from trajectories.models import Run

pytestmark = pytest.mark.django_db


@pytest.fixture
def crashes(monkeypatch):
    """Booking raises `crashes[id]` for a batch that holds the run with that id."""
    errors, real = {}, booking.parts_by_run

    def parts_by_run(runs):
        for run in runs:
            if run.external_id in errors:
                raise errors[run.external_id]
        return real(runs)

    monkeypatch.setattr(booking, "parts_by_run", parts_by_run)
    return errors


def work(tries=2):
    for _ in range(tries):
        Job.objects.update(due_at=timezone.now())
        runner.run_pending()


def booked(api):
    ledger = api("manager").get("/api/v1/ledger").json()
    return ledger["runs"], ledger["unbooked_runs"]


def test_the_other_runs_go_on_and_retry_takes_the_rest_back(crashes, api, signed_in):
    crashes.update({"r-3": KeyError("<odd>"), "r-8": ZeroDivisionError()})
    stored(*(a_run(f"r-{n}") for n in range(12)))
    work()
    admin, failed, third = signed_in("admin"), Job.objects.get(status="failed"), Run.objects.get(external_id="r-3")

    assert booked(api) == (10, 2)
    assert "jobs have failed" in admin.get("/").text
    page = admin.get("/settings/jobs/").text
    assert "2 runs are set aside" in page
    assert f"Run {third.pk}. Book runs in the ledger: KeyError: &#x27;&lt;odd&gt;" in page
    assert "2 runs are set aside" in next(backlog.problems())

    stored(a_run("later"))
    work(tries=1)
    assert booked(api) == (11, 2)

    del crashes["r-3"]
    admin.post(f"/settings/jobs/{failed.pk}/retry/")
    work()
    assert booked(api) == (12, 1)
    assert "1 run is set aside" in Job.objects.get(status="failed").error

    crashes.clear()
    admin.post(f"/settings/jobs/{Job.objects.get(status='failed').pk}/retry/")
    work()
    assert booked(api) == (13, 0)
    assert not Job.objects.filter(status="failed").exists()
    assert list(backlog.problems()) == []


@pytest.mark.parametrize(("error", "tries"), [(KeyError(), 1), (OSError(errno.ENOSPC, "No space left"), 5)])
def test_one_failure_or_an_outage_sets_nothing_aside(crashes, api, error, tries):
    crashes["r-1"] = error
    stored(a_run("r-1"))
    work(tries)
    crashes.clear()
    work(tries=1)
    assert booked(api) == (1, 0)
