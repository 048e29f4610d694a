"""A data folder and its database. Django serves one of them per process, so each stage runs in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg.sql import SQL, Identifier

ROOT = Path(__file__).parents[2]


class Installation:
    def __init__(self, folder: Path, name: str, server: str) -> None:
        """`server` is a PostgreSQL URL, or empty for SQLite."""
        self.server = server
        self.home = folder / f"{'postgres' if self.server else 'sqlite'}-{name}"
        self.database = f"{urlsplit(self.server).path[1:]}_{name}"

    def filled(self, first: int, size: int, *, like: "Installation | None" = None) -> dict[str, float]:
        """Returns the seconds that filling took, whenever that was."""
        record = self.home / "filled.json"
        if not self.home.exists():
            self.create(like=like)
        if not record.exists():
            record.write_text(json.dumps(self.stage("fill", str(first), str(size))))
        seconds: dict[str, float] = json.loads(record.read_text())
        return seconds

    def restore(self, source: "Installation") -> None:
        """Take what another installation holds, on either database, by `filmroom backup` and `filmroom restore`."""
        self.create(like=None)
        backup = self.home / "backup"
        source._run("filmroom", "backup", str(backup))
        self._run("filmroom", "restore", str(backup))
        backup.unlink()

    def create(self, *, like: "Installation | None") -> None:
        self._on_server("CREATE DATABASE {} TEMPLATE {}", self.database, like.database if like else "template1")
        if like:
            shutil.copytree(like.home, self.home, ignore=shutil.ignore_patterns("*.json"))
        self.home.mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        if self.home.exists():  # else a database of that name is not ours
            self._on_server("DROP DATABASE IF EXISTS {} WITH (FORCE)", self.database)
            shutil.rmtree(self.home)

    def stage(self, *arguments: str) -> Any:
        return json.loads(self._run("benchmarks.scale.stage", *arguments))

    def _run(self, *module_and_arguments: str) -> bytes:
        url = self.server and urlsplit(self.server)._replace(path=f"/{self.database}").geturl()
        settings = {"FILMROOM_HOME": str(self.home), "DATABASE_URL": url, "REDIS_URL": "", "FILMROOM_MODEL": ""}
        paths = {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'client'}", "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-m", *module_and_arguments]
        return subprocess.run(command, env=os.environ | settings | paths, stdout=subprocess.PIPE, check=True).stdout

    def _on_server(self, statement: str, *names: str) -> None:
        if self.server:
            with psycopg.connect(self.server, autocommit=True) as server:
                server.execute(SQL(statement).format(*map(Identifier, names)))
