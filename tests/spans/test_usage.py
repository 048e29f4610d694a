import pytest

from foundation.usage import Usage
from tests.formats.reading import read_one, totals
from tests.spans.traces import agent, chat, span, tokens, tool


def usages(run):
    return [step.usage for step in run.steps if step.kind == "model"]


@pytest.mark.parametrize(
    "names",
    [
        ("gen_ai.usage.", "input_tokens", "cache_read.input_tokens", "cache_creation.input_tokens"),
        ("gen_ai.usage.", "input_tokens", "cache_read.input_tokens", "cache_write.input_tokens"),
        ("gen_ai.usage.", "prompt_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
        ("llm.token_count.", "prompt", "prompt_details.cache_read", "prompt_details.cache_write"),
    ],
)
def test_input_includes_the_cache(tmp_path, names):
    counts = {names[0] + name: count for name, count in zip(names[1:], (130_213, 128_955, 1_253), strict=True)}

    [usage] = usages(read_one(tmp_path, [span(1, chat() | counts)]))

    assert (usage, usage.total) == (Usage(5, 128_955, 1_253), 130_213)


def test_total_shows_a_tracer_that_counts_the_cache_on_top(tmp_path):
    counts = tokens(5_000, 10, cache_read_input_tokens=1_000, total_tokens=6_010)

    assert usages(read_one(tmp_path, [span(1, chat() | counts)])) == [Usage(5_000, 1_000, output=10)]


def test_cached_tokens_in_the_details_of_input(tmp_path):
    counts = tokens(1_000, 5, **{"input_tokens_details.cached_tokens": 800})

    assert usages(read_one(tmp_path, [span(1, chat() | counts)])) == [Usage(200, 800, output=5)]


@pytest.mark.parametrize(
    ("counts", "field"),
    [
        (tokens(-1000), "gen_ai.usage.input_tokens"),
        (tokens(5, "abc"), "gen_ai.usage.output_tokens"),
        (tokens(5, cache_read_input_tokens=6), "gen_ai.usage.cache_read_input_tokens"),
    ],
)
def test_impossible_count_keeps_the_step_and_names_the_field(tmp_path, counts, field):
    run = read_one(tmp_path, [span(1, chat() | counts)])

    assert usages(run) == [None]
    assert field in run.warnings[0]


@pytest.mark.parametrize("wrapper", [agent(), chat(), {}, {"openinference.span.kind": "CHAIN"}])
def test_wrapper_that_repeats_usage_counts_once(tmp_path, wrapper):
    spans = [span(1, wrapper | tokens(100)), span(2, parent=1), span(3, chat() | tokens(100), parent=2)]

    assert usages(read_one(tmp_path, spans)) == [Usage(100, output=0)]


def test_call_takes_the_figures_that_only_its_wrapper_has(tmp_path):
    spans = [span(1, chat() | tokens(100, 7) | {"operation.cost": 0.25}), span(2, chat(model=""), parent=1)]

    [step] = read_one(tmp_path, spans).steps

    assert (step.model, step.usage, step.reported_cost_nanos) == ("gpt-4o-mini", Usage(100, output=7), 250_000_000)


def test_total_of_several_calls_is_kept_once_and_said_to_be_shared(tmp_path):
    root = span(1, agent() | tokens(100, 7) | {"llm.cost.total": 0.5})

    run = read_one(tmp_path, [root, span(2, chat(), parent=1), span(3, chat(), parent=1)])

    assert usages(run) == [None, Usage(100, output=7)]
    assert run.reported_cost_nanos == 500_000_000
    assert "2 model calls" in run.warnings[0]


def test_call_made_by_a_tool_does_not_hide_the_call_that_asked_for_the_tool(tmp_path):
    spans = [span(1, chat() | tokens(100)), span(2, tool("ask"), parent=1), span(3, chat() | tokens(40), parent=2)]

    assert [usage.input for usage in usages(read_one(tmp_path, spans))] == [100, 40]


def test_agent_with_no_model_spans_holds_the_usage_of_the_run(tmp_path):
    run = read_one(tmp_path, [span(1, agent(**{"llm.model_name": "m"}) | tokens(9, 2)), span(2, tool("a"), parent=1)])

    assert (run.usage, run.model, usages(run)) == (Usage(9, output=2), "m", [])


def test_untraced_sub_agent_adds_its_total_to_the_traced_calls(tmp_path):
    spans = [span(1, agent()), span(2, chat() | tokens(100), parent=1), span(3, agent("b") | tokens(40), parent=1)]

    assert totals([read_one(tmp_path, spans)])["uncached_input"] == 140


def test_embedding_is_paid_for_beside_an_agents_total(tmp_path):
    embedding = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e"} | tokens(8)

    run = read_one(tmp_path, [span(1, agent() | tokens(100)), span(2, embedding, parent=1)])

    assert totals([run])["uncached_input"] == 108


def test_two_calls_without_ids_are_two_calls(tmp_path):
    call = span(1, chat() | tokens(100)) | {"span_id": None}

    assert len(usages(read_one(tmp_path, [call, call]))) == 2


def test_run_is_known_by_the_model_it_called_most(tmp_path):
    embedding = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e"} | tokens(8)
    calls = [embedding, embedding, chat(model="small"), chat(model="large"), chat(model="large")]

    assert read_one(tmp_path, [span(n, call) for n, call in enumerate(calls, 1)]).model == "large"


@pytest.mark.parametrize(("total", "output"), [(150, 50), (180, 80)])
def test_total_shows_reasoning_that_is_counted_on_top_of_output(tmp_path, total, output):
    counts = tokens(100, 50, total_tokens=total) | {"llm.token_count.completion_details.reasoning": 30}

    assert usages(read_one(tmp_path, [span(1, chat() | counts)])) == [Usage(100, output=output)]
