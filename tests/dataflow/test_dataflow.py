import pytest

from tests.dataflow.runs import call, run, system, user
from trajectories.dataflow import Source, error_of, flatten, is_identifier, is_write, trace_run


def last_argument(*steps, **fields):
    return trace_run(run(*steps, **fields)).calls[-1].arguments[0]


def test_indexes_and_data_keys_leave_the_path():
    value = {
        "loans": [{"id": 1}],
        "cards": {"card_123": {"kind": "gold"}},
        "by_city": dict.fromkeys("abcdefghijklmnop", 0),
    }
    assert {leaf.path for leaf in flatten(value)} == {"loans[].id", "cards.*.kind", "by_city.*"}


@pytest.mark.parametrize("value", ["#W123", "a@b.example", "ZFAXY", "card_123"])
def test_identifiers(value):
    assert is_identifier(value)


@pytest.mark.parametrize("value", ["2026-05-20", "2026-05-20T10:00:00", "10:30:00", "19.99", "LAX", "room 123", 12345])
def test_dates_amounts_words_and_numbers_are_no_identifiers(value):
    assert not is_identifier(value)


def test_an_identifier_is_traced_to_the_latest_result_and_its_record():
    argument = last_argument(
        call("list_loans", [{"loan_id": "L-100", "status": "Open", "days": 3}]),
        call("list_loans", [{"loan_id": "L-100", "status": "Overdue", "held": False}]),
        call("renew", loan="l-100"),
    )
    assert argument.sources == (Source(1, "list_loans", "[].loan_id"),)
    assert argument.facts == {"status": "overdue", "held": "false"}


def test_an_identifier_is_found_in_prose_as_a_whole_token_only():
    shown = call("find", "Your loan is L-1001.")
    assert last_argument(shown, call("renew", loan="L-1001")).sources == (Source(0, "find", ""),)
    assert last_argument(shown, call("renew", loan="L-100")).ungrounded


def test_short_words_need_the_same_field_and_numbers_never_bind():
    shown = call("get_member", {"tier": "gold", "fee": 1234})
    assert last_argument(shown, call("move", tier="gold")).sources
    assert not last_argument(shown, call("move", colour="gold")).sources
    assert not last_argument(shown, call("move", fee=1234)).sources


def test_an_echo_is_no_source():
    argument = last_argument(user("L-100"), call("get_loan", {"id": "L-100"}, id="L-100"), call("renew", id="L-100"))
    assert (argument.sources, argument.from_user) == ((), True)


def test_a_user_who_repeats_a_result_is_not_its_source():
    argument = last_argument(call("find", {"id": "L-100"}), user("Yes, L-100"), call("renew", id="L-100"))
    assert (argument.from_user, argument.said_by_user) == (False, True)


@pytest.mark.parametrize(
    ("said", "value"),
    [("large print please", "large_print"), ("W123", "#W123"), ("on May 2nd", "2026-05-02"), ("订单A1234号", "A1234")],
)
def test_users_write_values_their_own_way(said, value):
    assert last_argument(user(said), call("renew", value=value)).from_user


def test_an_error_that_echoes_an_invented_value_does_not_ground_it():
    rejected = call("renew", error="No loan L-999. Did you mean L-998?", id="L-999")
    assert last_argument(rejected, call("renew", id="L-999")).ungrounded
    assert not last_argument(rejected, call("renew", id="L-998")).ungrounded


def test_the_system_prompt_and_a_lone_task_text_ground_a_value():
    assert not last_argument(system("Use desk D-100"), call("renew", desk="D-100")).ungrounded
    assert last_argument(call("renew", id="L-100"), task_text="Renew L-100").from_user
    assert last_argument(user("Hello"), call("renew", id="L-100"), task_text="You hold L-100").ungrounded


def test_errors_are_recognised_without_a_flag():
    flow = trace_run(run(call("a", "Error: no"), call("b", {"error": {"message": "no"}}), call("c", "Errors: 0")))
    assert [c.error for c in flow.calls] == ["Error: no", "no", None]


@pytest.mark.parametrize("tool", ["get_loan", "listLoans", "mcp__desk__find_member", "WebSearch", "loans.get", "Read"])
def test_reads_are_known_by_name_until_a_reviewer_says_otherwise(tool):
    assert not is_write(tool)
    assert is_write(tool, {tool: True})


@pytest.mark.parametrize("tool", ["renew_loan", "issue_card", "save_search", "checkout", ""])
def test_other_tools_count_as_writes(tool):
    assert is_write(tool)


@pytest.mark.parametrize("tool", ["get_or_create_member", "findAndReplace", "check_in_guest", "check_out"])
def test_a_name_that_only_begins_like_a_read_is_a_write(tool):
    assert is_write(tool)
    assert not is_write("get_name_and_address")


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ("Error: no such loan", "Error: no such loan"),
        ({"error": {"message": "No such loan"}}, "No such loan"),
        ({"error": {"code": 404}}, '{"error": {"code": 404}}'),
        ({"error": True, "message": "No such loan"}, "No such loan"),
        ({"success": False, "reason": "No such loan"}, "No such loan"),
        ({"ok": False, "error": "not_found", "needed": "a", "provided": "b"}, "not_found"),
        ({"isError": True, "content": [{"type": "text", "text": "No such loan"}]}, "No such loan"),
        ({"success": True, "error": None, "message": "Renewed"}, None),
        ({"job": 1, "state": "over", "tries": 3, "error": "timed out"}, None),
    ],
)
def test_a_returned_refusal_is_a_rejection_wherever_it_would_stop_a_program(result, error):
    assert error_of(call("renew_loan", result)) == error
