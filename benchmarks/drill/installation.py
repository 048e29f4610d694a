"""The product's processes, on a data folder and a database of their own."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import psutil
import psycopg

from benchmarks.services import Postgres, Redis, free_port

ROOT = Path(__file__).parents[2]
USER, PASSWORD = "drill", "a password for the drill"
PATIENCE_SECONDS = 180
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "PYTHONPYCACHEPREFIX")  # so no model, proxy or database of the caller's


class Stuck(Exception):
    pass


def wait_until(condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS) -> float:
    """Returns how long it took."""
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > seconds:
            raise Stuck(f"Gave up after {seconds:.0f} s of waiting for {what}.")
        time.sleep(0.1)
    return time.monotonic() - started


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Installation:
    def __init__(self, home: Path, database_url: str = "", redis_url: str = "", **environment: str) -> None:
        self.home, self.database_url, self.redis_url, self.log = home, database_url, redis_url, home / "log"
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "FILMROOM_HOME": str(home),
            "DATABASE_URL": database_url,
            "REDIS_URL": redis_url,
            "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'client'}",
            **environment,
        }
        self.processes: list[subprocess.Popen[bytes]] = []
        self.servers: dict[int, subprocess.Popen[bytes]] = {}  # by port
        self.key = ""

    @property
    def urls(self) -> list[str]:
        return [f"http://127.0.0.1:{port}" for port in self.servers]

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("a") as log:
            started = subprocess.Popen(_line(arguments), env=self.environment, cwd=self.home, stdout=log, stderr=log)
        self.processes.append(started)
        return started

    def serve(self, *options: str, port: int = 0) -> None:
        port = port or free_port()
        self.servers[port] = self.start("serve", "--port", str(port), *options)

    def command(self, *arguments: str, given: str = "") -> Any:
        line = [*_line(arguments), "--json"]
        done = subprocess.run(line, env=self.environment, cwd=self.home, input=given, capture_output=True, text=True)
        if not done.stdout:
            raise Stuck(done.stderr)
        return json.loads(done.stdout)

    def let_us_in(self) -> None:
        self.key = self.command("key", "create", USER, "--role", "admin")["key"]
        self.command("user", "create", USER, "--role", "admin", "--password-stdin", given=PASSWORD)

    def is_serving(self) -> bool:
        if any(server.poll() is not None for server in self.servers.values()):
            raise Stuck(f"A server has ended:\n{self.log.read_text()[-3000:]}")
        with suppress(httpx2.TransportError):
            return all(httpx2.get(f"{url}/healthz", trust_env=False, verify=False).is_success for url in self.urls)
        return False

    def sql(self, query: str) -> list[Any]:
        if self.database_url:
            with psycopg.connect(self.database_url, autocommit=True) as postgres:
                cursor = postgres.execute(query)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.home / "filmroom.sqlite3", timeout=60, isolation_level=None)) as sqlite:
            return sqlite.execute(query).fetchall()

    def drain(self) -> float:
        busy = "SELECT label FROM jobs_job WHERE status IN ('queued', 'running')"
        try:
            return wait_until(lambda: not self.sql(busy), "the jobs")
        except Stuck as stuck:
            raise Stuck(f"{stuck} Left: {self.sql(busy)}") from None

    def workers(self) -> list[psutil.Process]:
        parents = (psutil.Process(process.pid) for process in self.processes if process.poll() is None)
        return [child for parent in parents for child in parent.children() if is_alive(child)]

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.wait(PATIENCE_SECONDS)


@contextmanager
def installation(postgres: Postgres | None, redis: Redis | None, **environment: str) -> Iterator[Installation]:
    """An empty one. Without PostgreSQL it is on SQLite."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="filmroom-drill-")))
        made = Installation(
            home, postgres.new_database() if postgres else "", redis.url() if redis else "", **environment
        )
        stack.callback(made.stop)
        yield made


def _line(arguments: tuple[str, ...]) -> list[str]:
    return [sys.executable, "-m", "filmroom", *arguments]
