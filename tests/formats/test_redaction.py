import json

import orjson
import pytest

from trajectories.formats import hints
from trajectories.formats.native_export import write_run
from trajectories.formats.redaction import clean_run, clean_text, clean_value
from trajectories.records import RunRecord, StepRecord

RANDOM = "Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4fGh7j"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("use ", "sk-proj-" + RANDOM, " now"),
        ("line\\n", "sk-ant-api03-" + RANDOM, ""),
        ("", "ghp_" + RANDOM, "."),
        ("id=", "AKIA" + RANDOM[:16].upper(), ""),
        ("", "xoxb-" + RANDOM, ""),
        ("", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", ""),
        ("-H 'Authorization: Bearer ", RANDOM, "'"),
        ("Authorization: ", "Basic dXNlcjpwYXNz", "\n"),
        ("postgres://app:", "s3cret", "@db/shop"),
        ("export DB_PASSWORD=", "swordfish", "\nls"),
        ("AWS_SECRET_ACCESS_KEY = ", RANDOM, ""),
        ("DEPLOY_TOKEN=", RANDOM, ""),
        ("https://x.test/?token=", RANDOM, "&page=2"),
        ("{'apiKey': '", "abcd", "'}"),
        ('{\\"client_secret\\": \\"', "two words", '\\"}'),
        ("My password is ", "hunter2", " thanks"),
        ("key:\n", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\nabc=\n-----END RSA PRIVATE KEY-----", "\ndone"),
    ],
)
def test_a_secret_goes_and_the_text_around_it_stays(before, secret, after):
    run = clean_run(RunRecord([StepRecord("message", text="Hi"), StepRecord("tool", result=[before + secret + after])]))

    assert run.steps[1].result == [f"{before}[redacted]{after}"]
    assert clean_value(run.steps[1].result) == run.steps[1].result


@pytest.mark.parametrize(
    "text",
    [
        "credit_card_4421486 and gift_card_8887175 for #W2378156",
        "48b8e2c5-7f1e-4236-97a5-5796c6d40483 at 9a297ba4f27311c55d06e318cef7d22ed1f33431",
        "call_oIHazX6yQrB8hUwl4cRilFKj, task-1234567890123456789012, sk-learn-is-a-popular-library",
        "password = request.form['password']; api_key=os.getenv('KEY'); def f(password: str)",
        "max_tokens: 4096, next_page_token=Ab3dEf6hIj9lMn2pQr5tUv8x, api_key: ${API_KEY}",
        "The file must start with -----BEGIN PRIVATE KEY----- and have no passphrase.",
        "The password is required. The bearer of this letter. Authorization: PA-20931",
        "https://example.test:8080/a?b=c@d and git@example.test:team/repo, PWD=/home/app",
    ],
)
def test_ids_code_and_prose_are_left_alone(text):
    assert clean_text(text) == text


def test_fields_are_redacted_by_name_without_touching_the_callers_value():
    secret = {"Password": "x", "headers": {"X-Api-Key": "k", "Cookie": "sid=1"}, "pin_password": 123456}
    ordinary = {"token": "tok_visa", "max_tokens": 4096, "cookie": "oatmeal", "key": "K-1", "has_password": True}

    cleaned = clean_value([secret, ordinary])

    hidden = "[redacted]"
    assert cleaned[0] == {
        "Password": hidden,
        "headers": {"X-Api-Key": hidden, "Cookie": hidden},
        "pin_password": hidden,
    }
    assert (cleaned[1], secret["Password"]) == (ordinary, "x")


def test_every_text_of_a_run_is_cleaned():
    key = "ghp_" + RANDOM
    step = StepRecord("tool", text=key, arguments={key: key}, result=key, error=key, extras={"reasoning": key})
    run = RunRecord([step], task_text=key, conditions={"a": key}, warnings=[key], extras={"metadata": [key]})

    assert RANDOM not in json.dumps(write_run(clean_run(run)))


@pytest.mark.parametrize(
    ("value", "cleaned"),
    [
        ("a\x00b", "a\ufffdb"),
        ("\ud83d!", "\ufffd!"),
        (float("nan"), "nan"),
        (2**70, str(2**70)),
        ({"\x00": 1}, {"\ufffd": 1}),
    ],
    ids=range(5),
)
def test_what_a_database_refuses_is_visibly_replaced(value, cleaned):
    run = clean_run(RunRecord([StepRecord("tool", result=[value])], external_id="r\x00"))

    assert orjson.loads(orjson.dumps([run.external_id, run.steps[0].result])) == ["r\ufffd", [cleaned]]


def test_hints_are_found_across_the_edges_of_chunks(monkeypatch):
    monkeypatch.setattr(hints, "_CHUNK", 4)

    assert list(hints.HintFinder(["key", "token"]).find(b"a TOKEN, key")) == [(2, "token"), (9, "key")]
