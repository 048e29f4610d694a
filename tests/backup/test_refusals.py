"""A file is checked whole before anything is touched, so these need no database."""

import random
import zipfile

import pytest

from accounts.models import COMMAND_LINE
from filmroom.backup.archive import Reader
from filmroom.backup.restoring import restore
from foundation.refusals import Refusal
from tests.backup.files import SAMPLE, Backup

WHOLE = SAMPLE.read_bytes()
STEPS = "tables/trajectories_step.jsonl.zst"


def refusal_of(path):
    with pytest.raises(Refusal) as refused:
        restore(path, actor=COMMAND_LINE, replace=True)
    assert "\n" not in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "not a Filmroom backup"),
        (b"SQLite format 3\0", "not a Filmroom backup"),
        (WHOLE[:100], "cut short"),
        (WHOLE[: len(WHOLE) // 2], "cut short"),
        (WHOLE[:-1], "cut short"),
        (WHOLE.replace(b"\n", b"\r\n"), "damaged"),
    ],
    ids=["empty", "database", "start", "half", "last byte", "as text"],
)
def test_a_file_that_is_not_a_whole_backup(tmp_path, content, why):
    (tmp_path / "file").write_bytes(content)
    assert why in refusal_of(tmp_path / "file")


def test_a_missing_file_a_folder_and_another_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.writestr("manifest.json", "[]")

    assert "No such file" in refusal_of(tmp_path / "nothing")
    assert "directory" in refusal_of(tmp_path)
    assert "not a Filmroom backup" in refusal_of(tmp_path / "runs.zip")


@pytest.mark.parametrize(
    ("alter", "why"),
    [
        (lambda backup: backup.manifest.update(version=2), "newer format"),
        (lambda backup: backup.manifest["migrations"].append(["ledger", "0999_later"]), "newer Filmroom"),
        (lambda backup: backup.manifest.update(tables=7), "manifest cannot be read"),
        (lambda backup: backup.members.pop(STEPS), "is missing"),
        (lambda backup: backup.members.update({STEPS: b"other"}), "checksum of tables/trajectories_step"),
        *(
            (lambda backup, name=name: backup.put(name, b"text"), "does not belong")
            for name in ("files/../out", "files/uploads/../../out", "/out", "files/uploads/a\\..\\b/0", "files/broker")
        ),
    ],
)
def test_an_altered_backup(tmp_path, alter, why):
    alter(backup := Backup())
    assert why in refusal_of(backup.write(tmp_path / "file"))


def test_a_changed_byte_is_refused_unless_it_changes_nothing_that_is_read(tmp_path):
    path, draw, refused = tmp_path / "file", random.Random(8), 0
    with SAMPLE.open("rb") as file:
        sound = Reader(file, SAMPLE).manifest
    for place in draw.sample(range(len(WHOLE)), 60) + draw.sample(range(len(WHOLE) - 7000, len(WHOLE)), 60):
        path.write_bytes(WHOLE[:place] + bytes([WHOLE[place] ^ draw.randrange(1, 256)]) + WHOLE[place + 1 :])
        try:
            with path.open("rb") as file:
                assert Reader(file, path).manifest == sound  # such as a member's date
        except Refusal:
            refused += 1
    assert refused > 60
