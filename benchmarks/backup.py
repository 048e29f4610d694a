"""Backup, restore and the move between databases: `python -m benchmarks.backup FOLDER`, a data folder on SQLite."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.services import Postgres

MEGABYTE = 10**6


def measure(
    label: str, home: Path, *arguments: str | Path, url: str = "", server: psutil.Process | None = None
) -> None:
    """One command. The time of `verify`, with which a restore ends, is also given apart."""
    environment = os.environ | {"FILMROOM_HOME": str(home), "DATABASE_URL": url, "REDIS_URL": ""}
    command = [sys.executable, "-m", "filmroom", *map(str, arguments)]
    started, server_before, loaded = time.monotonic(), _of_children(server), ""
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        said = []
        for line in child.stdout or ():
            said.append(line.strip())
            if "Verifying" in line:
                own = psutil.Process(child.pid)
                loaded = f"; before verify {time.monotonic() - started:.0f} s and {sum(own.cpu_times()[:2]):.0f} CPU-s"
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{label} failed: {' '.join(said)}")
    seconds = time.monotonic() - started
    time.sleep(1)  # for PostgreSQL to collect the process that served the command
    print(
        f"{label}: {seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-s, "
        f"{_of_children(server) - server_before:.0f} CPU-s of PostgreSQL, {usage.ru_maxrss * 1024 / MEGABYTE:.0f} MB, "
        f"load {os.getloadavg()[0]:.0f}{loaded}\n  {' '.join(said)}",
        flush=True,
    )


def _of_children(server: psutil.Process | None) -> float:
    return float(sum(server.cpu_times()[2:4])) if server else 0


def main(source: Path) -> None:
    with tempfile.TemporaryDirectory() as name, Postgres(fsync=True) as postgres:
        assert postgres.process
        folder, url, server = Path(name), postgres.new_database(), psutil.Process(postgres.process.pid)
        first, second = folder / "sqlite.backup", folder / "postgres.backup"
        print(f"The database has {(source / 'filmroom.sqlite3').stat().st_size / MEGABYTE:,.0f} MB.", flush=True)
        measure("Backup of SQLite", source, "backup", first)
        measure("Move to PostgreSQL", folder / "moved", "restore", first, url=url, server=server)
        measure("Backup of PostgreSQL", folder / "moved", "backup", second, url=url, server=server)
        measure("Restore of that into SQLite", folder / "restored", "restore", second)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
