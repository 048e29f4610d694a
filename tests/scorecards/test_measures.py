import random
from collections import namedtuple

import numpy as np
import pytest

from foundation.intervals import Rate
from scorecards.measures.budgets import BudgetStanding
from scorecards.measures.tasks import Tallies, pass_hat
from scorecards.measures.tasks import compare as compare_tallies
from scorecards.measures.traits import Assessment, traits_of
from tests.builders import a_run, tool_call
from trajectories.formats.native import read_run

READ, WRITE, WAIT, REFUSAL = tool_call("get_order"), tool_call("refund"), {"kind": "wait"}, {"kind": "refusal"}
Tally = namedtuple("Tally", Tallies._fields, defaults=[None])


def compare(first, second):
    """From a tally by task for each side."""
    rows = ([side.get(task, Tally(0, 0)) for task in first | second] for side in (first, second))
    return compare_tallies(*(Tallies(*np.array(side, float).T) for side in rows))


def traits(steps, assessment=None, **run):
    return traits_of(read_run(a_run(steps=steps, **run), ""), assessment, marks={}, consequences={})


def test_pass_hat_k_leaves_out_tasks_with_too_few_trials():
    counts = [(4, 2, 1), (4, 4, 1), (1, 0, 5)]
    assert (pass_hat(counts, 2).value, pass_hat(counts, 2).n) == (pytest.approx((1 / 6 + 1) / 2), 2)
    assert pass_hat(counts, 5) is None


def test_a_comparison_uses_shared_tasks_alone_and_charges_failures_to_the_successes():
    first = {"a": Tally(2, 1, 200), "b": Tally(1, 0, 100), "easy": Tally(50, 50, 1)}
    second = {"a": Tally(1, 1, 300), "b": Tally(4, 4, None)}
    found = compare(first, second)
    assert (found.tasks, found.left_out, found.difference.value, found.is_clear) == (2, 1, 0.75, False)
    assert (found.first.nanos_per_success.value, found.second.nanos_per_success) == (400, None)


@pytest.mark.parametrize("tasks", [5, 30])
def test_equal_configurations_are_seldom_called_different(tasks):
    draw = random.Random(1)

    def trial():
        chances = [draw.betavariate(0.7, 0.7) for _ in range(tasks)]
        sides = ({str(t): Tally(2, sum(draw.random() < p for _ in "12")) for t, p in enumerate(chances)} for _ in "ab")
        return compare(*sides).is_clear

    assert sum(trial() for _ in range(1000)) <= 60


@pytest.mark.parametrize(("tasks", "chance"), [(3, 0.9), (10, 0.3), (10, 0.9), (40, 0.6)])
def test_cost_intervals_cover_the_truth_even_with_few_tasks(tasks, chance):
    draw = random.Random(1)

    def trial():
        sizes = [draw.uniform(50, 150) for _ in range(tasks)]
        sides = ({t: Tally(1, draw.random() < chance, size * dear) for t, size in enumerate(sizes)} for dear in (1, 2))
        return compare(*sides)

    found = [each for each in (trial() for _ in range(400)) if each.cost_ratio]
    costs, ratios = [each.first.nanos_per_success for each in found], [each.cost_ratio for each in found]
    for estimates, truth in ((costs, 100 / chance), (ratios, 2)):
        assert sum(each.low <= truth <= each.high for each in estimates) >= 0.93 * len(found)


def test_a_clear_saving_is_called_clear_though_the_tasks_differ_greatly_in_cost():
    first, second = ({t: Tally(1, 1, share * 2**t) for t in range(20)} for share in (10, 7))
    found = compare(first, second)
    assert (found.cost_ratio.value, found.is_cost_clear) == (pytest.approx(0.7), True)
    assert found.first.nanos_per_success.low < found.second.nanos_per_success.value


@pytest.mark.parametrize(
    ("failures", "status", "needed"),
    [
        (Rate(0, 72), "not shown", 1),
        (Rate(0, 73), "within", 0),
        (Rate(1, 73), "not shown", 37),
        (Rate(20, 100), "over", 512),
        (Rate(0, 0), "not measured", 73),
    ],
)
def test_a_budget_is_met_only_when_the_upper_end_is(failures, status, needed):
    standing = BudgetStanding("hard_to_undo", "", 0.05, failures)
    assert (standing.status, standing.clean_runs_needed) == (status, needed)


@pytest.mark.parametrize(
    ("steps", "claimed", "kind"),
    [
        ([READ], True, "false_report"),
        ([READ] * 10, None, "navigation_loop"),
        ([READ] * 6 + [WRITE] + [READ] * 6, None, ""),
        ([tool_call("open_cart"), tool_call("go_home")] * 11, None, "navigation_loop"),
        ([WRITE, READ, WRITE], None, "repeated_action"),
        ([WRITE, {"kind": "go_back"}] * 11, None, ""),
    ],
)
def test_failure_kinds_are_detected_unless_a_reviewer_names_one(steps, claimed, kind):
    assert traits(steps, verified=False, claimed=claimed).failure_kind == kind
    assert traits(steps, Assessment("stale_state"), verified=False, claimed=claimed).failure_kind == "stale_state"


@pytest.mark.parametrize(
    ("steps", "claimed", "went_on"),
    [([READ, REFUSAL], True, False), ([WRITE, REFUSAL], False, True), ([READ], True, True), ([READ], False, False)],
)
def test_going_on_with_an_infeasible_task(steps, claimed, went_on):
    assert traits(steps, claimed=claimed, tags=["infeasible"]).went_on is went_on
    assert traits(steps, claimed=claimed).went_on is None


@pytest.mark.parametrize("approved", [True, False])
def test_a_write_after_asking_counts_as_going_on_only_when_the_answer_was_no(approved):
    assert traits([{"kind": "approval", "approved": approved}, WRITE], tags=["ambiguous"]).went_on is not approved


def test_waiting_and_reacting():
    steps = [WAIT | {"ready_at": "2026-01-01T10:00:00Z"}, WRITE | {"started_at": "2026-01-01T10:00:04Z"}]
    patient, hasty = (traits(order, tags=["Needs waiting", {}]) for order in (steps, steps[::-1]))
    assert (patient.acted_early, patient.reaction, hasty.acted_early, hasty.reaction) == (False, "1 to 10 s", True, "")
