"""Writes this release's fixture: `python -m tests.release.write`. Never write that of a published release again."""

import json
import os
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

import django

from tests.modelcalls.scripted import ScriptedModel

HERE = Path(__file__).parent
RELEASE = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
# Django and its add-ons make these, and Filmroom never writes to them.
UNUSED = {
    "auth_group",
    "auth_group_permissions",
    "axes_accessattemptexpiration",
    "axes_accessfailurelog",
    "axes_accesslog",
}


def main():
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as home:
        for name in ("DATABASE_URL", "REDIS_URL", "FILMROOM_SECRET_KEY", "FILMROOM_PUBLIC_URL"):
            os.environ.pop(name, None)
        os.environ.update(model.environment(), FILMROOM_HOME=home, DJANGO_SETTINGS_MODULE="filmroom.settings")
        django.setup()
        write(Path(home), HERE / "fixtures" / RELEASE, model)


def write(home, folder, model):
    from django.db import connection

    from filmroom.backup.saving import back_up
    from filmroom.schema import migrate
    from tests.product import PASSWORD
    from tests.release import reading
    from tests.release.filling import Installation

    migrate()
    installation = Installation(model).fill()
    installation.leave_work_pending()
    if empty := sorted(name for name, rows in reading.row_counts().items() if not rows and name not in UNUSED):
        sys.exit(f"These tables are empty: {', '.join(empty)}. Fill them in tests/release/filling.py.")
    folder.mkdir(parents=True, exist_ok=True)
    back_up(folder / "filmroom.backup")
    connection.cursor().execute("VACUUM")
    connection.close()
    with tarfile.open(folder / "data-folder.tar.xz", "w:xz") as packed:
        for name in ("filmroom.sqlite3", "secret-key", "uploads"):
            packed.add(
                home / name, name, filter=lambda member: member.replace(deep=False, uid=0, gid=0, uname="", gname="")
            )
    secrets = {"password": PASSWORD, "keys": installation.keys}
    expected = {"secrets": secrets} | reading.read(secrets)
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
    print(f"Wrote {sum(expected['rows'].values()):,} rows of {len(expected['rows'])} tables to {folder}.")


if __name__ == "__main__":
    main()
