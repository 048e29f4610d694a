from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import AGENT, REVIEWER, a_run, model_call, said, send, stored, tool_call
from trajectories import selectors
from trajectories.formats.native import read_run
from trajectories.formats.native_export import write_run
from trajectories.models import DailyTotals, Run, Step, Verdict
from trajectories.rows import load_records
from trajectories.services.store import store_runs
from trajectories.services.verdicts import record_verdict
from trajectories.verification import daily_totals

pytestmark = pytest.mark.django_db
STEPS = [said("Refund 1042"), model_call(), tool_call("find"), model_call(), tool_call("refund")]
either_way = pytest.mark.parametrize("live", [True, False])


@either_way
def test_sending_a_run_again_changes_nothing(live):
    send(a_run(verified=True), live=live)
    again = send(a_run(verified=True), live=live)
    assert (again.totals.runs, again.duplicates) == (0, 1)
    assert (Run.objects.get().revision, Verdict.objects.count()) == (1, 1)


@either_way
def test_further_steps_are_appended_and_an_older_copy_takes_nothing_away(live):
    send(a_run(steps=STEPS[:3]), live=live)
    grown = send(a_run(steps=STEPS, verified=True), live=live)
    older = send(a_run(steps=STEPS[:2]), live=live)

    assert (grown.totals.runs, grown.totals.steps, grown.totals.verified_successes) == (0, 2, 1)
    assert older.duplicates == 1
    assert (Run.objects.get().step_count, Step.objects.count(), selectors.totals().model_calls) == (5, 5, 2)


def test_copies_within_one_batch_are_one_run():
    receipt = send(a_run(steps=STEPS[:2]), a_run(steps=STEPS), a_run(steps=STEPS))
    assert (receipt.totals.runs, receipt.totals.steps, receipt.duplicates) == (1, 5, 1)


@pytest.mark.parametrize(
    "difference",
    [{"steps": [STEPS[0], tool_call("other")]}, {"task": "t-2"}, {"verified": False}, {"started_at": "2026-01-02"}],
)
def test_different_runs_that_share_an_id_in_a_file_are_never_merged(difference):
    runs = [a_run(steps=STEPS, verified=True), a_run(**{"steps": STEPS, "verified": True} | difference)]
    assert send(*runs, live=False).totals.runs == 2
    assert send(*reversed(runs), live=False).duplicates == 2


def test_an_agent_that_reuses_an_id_is_told_and_the_rest_of_its_batch_is_kept():
    send(a_run(steps=STEPS))
    receipt = send(a_run(steps=[said("Something else")]), a_run("r-2"))
    assert "already reported with other steps" in receipt.rejected[0].why
    assert Run.objects.count() == 2


def test_without_an_id_the_content_is_the_identity():
    receipt = send({"steps": STEPS}, {"steps": STEPS}, {"steps": STEPS[:2]})
    assert (receipt.totals.runs, receipt.duplicates, receipt.workflows) == (2, 1, {"default"})


def test_one_id_in_two_workflows_is_two_runs_and_spellings_of_a_name_are_one_workflow():
    receipt = send(a_run(workflow="Refund Desk"), a_run(workflow="refund-desk"), a_run(workflow="other"))
    assert (receipt.totals.runs, receipt.workflows) == (2, {"refund-desk", "other"})


def test_a_claim_is_never_a_success():
    [run] = stored(a_run(claimed=True))
    assert (run.claimed, run.verified, selectors.totals().success.n) == (True, None, 0)


def test_a_reviewers_verdict_stands_over_a_later_checkers():
    [run] = stored(a_run(verified=True))
    record_verdict(run=run, success=False, source=Verdict.Source.REVIEWER, actor=REVIEWER)
    record_verdict(run=run, success=True, source=Verdict.Source.API, actor=AGENT)
    send(a_run(verified=True))

    assert (Run.objects.get().verified, Verdict.objects.count()) == (False, 3)
    assert (selectors.totals().verified_successes, selectors.totals().verified_failures) == (0, 1)


def test_secrets_and_unstorable_characters_never_reach_the_database():
    secret = "sk-ant-api03-" + "aB3x" * 12
    stored(a_run("r\0", task="\ud800", steps=[said(f"Use {secret}\0"), tool_call("f", {"key": secret})]))
    everything = str([*Run.objects.values(), *Step.objects.values()])
    assert secret not in everything
    assert "Use " in everything


def test_a_stored_run_reads_back_as_it_was_sent():
    sent = a_run(steps=[tool_call("f", {"z": 1, "a": [0, ""]}, result=0), model_call(cost_usd="0.5")], tags=["x"])
    sent |= {"model": "gpt-4o-mini", "playbook": {"version": 2, "cited": ["b-1"]}}
    [record] = load_records(stored(sent))
    assert write_run(record) == write_run(read_run(sent, ""))
    assert list(record.steps[0].arguments) == ["z", "a"]


def test_a_replacement_may_change_any_step_and_move_the_run():
    [run] = stored(a_run(workflow="service", steps=STEPS))
    record = read_run(a_run(workflow="agent", steps=[STEPS[0], STEPS[2]]), "")
    record.pk = run.pk
    store_runs([record], actor=AGENT, live=True)

    assert [step.kind for step in run.steps.order_by("index")] == ["message", "tool"]
    assert [workflow.slug for workflow in selectors.workflows()] == ["agent"]
    assert (selectors.totals().runs, selectors.totals().model_calls) == (1, 0)


@pytest.mark.parametrize(
    ("steps", "cost", "unpriced"),
    [
        ([model_call(uncached_input=200, cache_read=800, output=50)], 120_000, False),
        ([model_call(cost_usd="0.01")], 10_000_000, False),
        ([model_call("home-made", cost_usd=0)], None, True),
        ([model_call(), model_call("home-made")], None, True),
        ([model_call(), model_call("home-made", output=0)], 210_000, False),
        ([model_call(), model_call(cost_usd=5) | {"actor": "user"}], 210_000, False),
        ([said("No usage at all")], None, False),
    ],
)
def test_what_a_run_costs(steps, cost, unpriced):
    [run] = stored(a_run(steps=steps))
    assert (run.cost_nanos, run.is_unpriced) == (cost, unpriced)


copies = st.tuples(st.integers(1, 3), st.integers(0, 5), st.sampled_from([None, True, False]), st.booleans())


@settings(max_examples=25)
@given(batches=st.lists(st.lists(copies, min_size=1, max_size=4), max_size=4))
def test_daily_totals_follow_any_order_of_copies(batches):
    for batch in batches:
        runs = [a_run(f"r-{n}", steps=STEPS[:length], verified=ok) for n, length, ok, _ in batch]
        send(*runs, live=batch[0][3])
    assert list(daily_totals()) == []
    assert selectors.totals().steps == Step.objects.count()


def test_verify_notices_a_wrong_total():
    send(a_run())
    DailyTotals.objects.update(output=1)
    assert len(list(daily_totals())) == 1


@pytest.mark.django_db(transaction=True)
def test_the_same_batch_from_several_writers_at_once_is_stored_once():
    def write(_):
        try:
            return send(*(a_run(f"r-{n}", workflow=f"w-{n % 2}") for n in range(10))).totals.runs
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(write, range(4))) == 10
    assert (selectors.totals().runs, list(daily_totals())) == (10, [])
