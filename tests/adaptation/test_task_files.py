import gzip

import pytest

from curation.adaptation.task_files import Task, read_tasks
from foundation.refusals import Refusal
from tests.shared import CORPUS, needs_shared


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("t.jsonl", '{"context": "Half of 3?", "target": "1.5"}\r\n\r\n', "utf-8-sig"),
        ("t.json", '[{"Question": "Half of 3?", "answer": 1.5}]', "utf-16"),
        ("t.csv", "Our tasks\n\nQuestion;Answer\nHalf of 3?;1,5\n", "cp1252"),
    ],
)
def test_task_files_read_alike_however_they_were_saved(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding=encoding)
    assert read_tasks(tmp_path / name) == ([Task("Half of 3?", "1.5")], [])


def test_a_bad_line_is_named_and_loses_no_other(tmp_path):
    file = tmp_path / "t.jsonl"
    file.write_text(
        '{"question": "a", "answer": 0}\n{"question": "b", "answer": NaN}\n{"quest\n{"question": "c", "answer": "x"}'
    )
    tasks, rejected = read_tasks(file)
    assert tasks == [Task("a", "0"), Task("c", "x")]
    assert ["line 2" in rejected[0].where, "line 3" in rejected[1].where] == [True, True]


@pytest.mark.parametrize("name", ["missing.jsonl", "empty.jsonl"])
def test_a_file_without_tasks_is_refused_by_name(tmp_path, name):
    (tmp_path / "empty.jsonl").touch()
    with pytest.raises(Refusal, match=name):
        read_tasks(tmp_path / name)


@pytest.mark.parametrize(
    ("target", "answer", "is_right"),
    [
        ("15.0", "15.00%", True),
        ("-1200.5", "-$1,200.50", True),
        ("Paris", " paris.", True),
        ("15.0", "15.04", False),
        ("15", "1,5", False),
        ("15", "15 or 16", False),
        ("0", "", False),
    ],
)
def test_answers_compare_by_value(target, answer, is_right):
    assert Task("?", target).is_answered_by(answer) is is_right


@needs_shared
def test_the_published_formula_tasks_are_read_whole():
    tasks, rejected = read_tasks(CORPUS / "ace-tasks" / "formula_train.jsonl")
    assert (len(tasks), rejected) == (500, [])


def test_an_instruction_is_kept_beside_its_input(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"instruction": "Halve it.", "input": "3", "output": "1.5"}')
    assert read_tasks(tmp_path / "t.jsonl") == ([Task("Halve it.\n\n3", "1.5")], [])


def test_a_table_that_is_damaged_far_into_its_archive_is_refused_by_name(tmp_path):
    sound = gzip.compress(b"question,answer\n" + b"Half of 3?,1.5\n" * 9000)
    (tmp_path / "t.csv.gz").write_bytes(sound + sound[:10] + b"\xff" * 20)

    with pytest.raises(Refusal, match=r"t\.csv\.gz: The compressed file is damaged"):
        read_tasks(tmp_path / "t.csv.gz")
