import base64
import json

import pytest

from foundation.usage import Usage
from tests.formats import samples
from tests.formats.reading import outline, read_clean, read_one, totals, write
from tests.formats.samples import atif, atif_reply, inspect_request, inspect_sample
from trajectories.formats.atif_export import write_atif
from trajectories.formats.sources import zipfile

TOTALS = {"total_prompt_tokens": 900, "total_cost_usd": 0.5}


def test_atif_totals_count_only_where_the_steps_give_nothing(tmp_path):
    metered = totals([read_one(tmp_path, atif(final_metrics=TOTALS))])
    bare = totals([read_one(tmp_path, atif({"source": "agent", "message": "Hi"}, final_metrics=TOTALS))])

    assert (metered["uncached_input"], metered["reported_cost_usd"]) == (100, 0.5)
    assert (bare["uncached_input"], bare["model_calls"]) == (900, 1)


def test_atif_steps_say_how_many_requests_they_were(tmp_path):
    steps = [atif_reply("Three", llm_call_count=3), {"source": "agent", "message": "Repeats the answer"}]

    assert totals([read_one(tmp_path, atif(*steps))])["model_calls"] == 3


def test_atif_continuations_and_subagents_join_their_run(tmp_path):
    references = [{"trajectory_path": "/logs/sub.json"}, {"trajectory_id": "inner"}]
    delegates = atif_reply("Delegating", observation={"results": [{"subagent_trajectory_ref": references}]})
    embedded = [atif(atif_reply("Embedded"), trajectory_id="inner")]
    write(tmp_path / "t.json", atif(delegates, subagent_trajectories=embedded, continued_trajectory_ref="t.cont.json"))
    write(tmp_path / "sub.json", atif(atif_reply("In a file")))
    later = atif(
        atif_reply("Delegating", is_copied_context=True), atif_reply("Done"), continued_trajectory_ref="t.json"
    )
    write(tmp_path / "t.cont.json", {**later, "continued_trajectory_ref": "gone.json"})

    [run] = read_clean(tmp_path)

    texts = [(step.thread, step.text) for step in run.steps]
    assert texts == [("", "Delegating"), ("sub", "In a file"), ("inner", "Embedded"), ("", "Done")]
    assert "gone.json" in run.warnings[0]


@pytest.mark.parametrize(("session", "unique"), [("NORMALIZED", False), ("48b8e2c5-7f1e-4236-97a5", True)])
def test_only_a_random_atif_session_id_is_trusted(tmp_path, session, unique):
    assert read_one(tmp_path, atif(session_id=session)).id_is_unique is unique


def test_a_harbor_trial_is_one_run_with_its_verifiers_verdict(tmp_path):
    result = {"task_name": "sort", "trial_name": "sort__x1", "verifier_result": {"rewards": {"reward": 1.0}}}
    write(tmp_path / "result.json", {"n_total_trials": 1})
    write(tmp_path / "config.json", {"agents": []})
    write(tmp_path / "sort__x1" / "result.json", result)
    write(tmp_path / "sort__x1" / "agent" / "trajectory.json", atif())
    write(tmp_path / "sort__x1" / "agent" / "sessions" / "s1.jsonl", *samples.claude_code())

    [run] = read_clean(tmp_path)

    assert (run.task_id, run.verified) == ("sort", True)


@pytest.mark.parametrize("name", samples.LOGS)
def test_a_run_written_as_atif_reads_back_with_the_same_totals(tmp_path, name):
    run = read_one(tmp_path, *samples.LOGS[name])

    again = read_one(tmp_path, write_atif(run))

    assert totals([again]) == totals([run])
    assert (again.task_id, again.claimed) == (run.task_id, run.claimed)


def test_inspect_keeps_the_graders_calls_apart(tmp_path):
    run = read_one(tmp_path, samples.inspect())

    assert outline(run) == [("message", "2 + 2?"), ("model", ""), ("tool", "add"), ("model", "Four."), ("model", "")]
    assert (run.steps[-1].actor, totals([run])["model_calls"], totals([run])["uncached_input"]) == ("grader", 2, 120)
    assert (run.workflow, run.external_id, run.verified) == ("sums", "3/1", True)


def test_inspect_knows_a_grader_in_logs_from_before_spans(tmp_path):
    events = [inspect_request("Four."), {"event": "step", "action": "begin", "type": "scorer"}, inspect_request("C")]

    run = read_one(tmp_path, samples.inspect(inspect_sample(*events)))

    assert [step.actor for step in run.steps] == ["agent", "grader"]


@pytest.mark.parametrize(("total", "uncached"), [(110, 60), (150, 100)])
def test_inspects_total_tells_whether_input_includes_the_cache(tmp_path, total, uncached):
    usage = {"input_tokens": 100, "output_tokens": 10, "input_tokens_cache_read": 40, "total_tokens": total}

    run = read_one(tmp_path, samples.inspect(inspect_sample(inspect_request("Hi", usage=usage))))

    assert run.steps[0].usage == Usage(uncached, 40, output=10)


@pytest.mark.parametrize(("total", "uncached"), [(610, 60), (650, 100)])
def test_reasoning_on_top_of_output_is_not_taken_for_a_cache_on_top_of_input(tmp_path, total, uncached):
    usage = {"input_tokens": 100, "output_tokens": 10, "input_tokens_cache_read": 40, "reasoning_tokens": 500}
    request = inspect_request("Hi", usage=usage | {"total_tokens": total})

    run = read_one(tmp_path, samples.inspect(inspect_sample(request)))

    assert run.steps[0].usage == Usage(uncached, 40, output=510)


@pytest.mark.parametrize(
    ("value", "verified"), [("I", False), ("P", False), (True, True), (1, True), (7, None), ({}, None)]
)
def test_inspect_scores_that_say_right_or_wrong_are_verdicts(tmp_path, value, verified):
    assert read_one(tmp_path, samples.inspect(inspect_sample(scores={"s": {"value": value}}))).verified is verified


def test_an_eval_archive_in_zstandard_with_pooled_messages_reads(tmp_path):
    pool = [{"role": role, "content": text} for role, text in [("user", "Go"), ("assistant", "One"), ("user", "More")]]
    events = [inspect_request("One", input_refs=[[0, 1]]), inspect_request("Two", input_refs=[[0, 3]])]
    members = {
        "samples/3_epoch_1.json": inspect_sample(*events, events_data={"messages": pool}),
        "summaries.json": [inspect_sample()],
        "reductions.json": [],
        "header.json": {**samples.inspect(), "samples": None},
    }
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))

    [run] = read_clean(tmp_path / "log.eval")

    assert [step.text for step in run.steps] == ["Go", "One", "More", "Two"]
    assert run.workflow == "sums"


def test_browser_use_claims_but_never_verifies_and_hides_typed_passwords(tmp_path):
    run = read_one(tmp_path, samples.browser_use())

    assert outline(run) == [("model", "Sign in"), ("tool", "input"), ("tool", "click"), ("model", ""), ("tool", "done")]
    assert (run.claimed, run.verified, run.steps[0].screenshot.media_type) == (True, None, "image/png")
    assert "hunter2" not in repr(run)


def test_a_screenshot_file_is_opened_only_if_it_was_imported_too(tmp_path):
    shot = tmp_path / "screenshots" / "step_1.png"
    shot.parent.mkdir()
    shot.write_bytes(base64.b64decode(samples.PNG))
    history = write(tmp_path / "history.json", samples.browser_use(screenshot=None, screenshot_path=str(shot)))

    assert read_clean(tmp_path)[0].steps[0].screenshot.content == shot.read_bytes()
    assert read_clean(history)[0].steps[0].screenshot is None
