"""The same work on one web process and one worker, and on two of each: python -m benchmarks.drill.several."""

import argparse
import json
import sys
import time
from typing import Any, NamedTuple

from benchmarks.drill import checks
from benchmarks.drill.clients import DESK, Acknowledged, Client, at_work, set_up
from benchmarks.drill.installation import Installation, installation, wait_until
from benchmarks.services import Postgres, Redis

# Without ids and times, which follow the order of arrival.
TABLES = {
    "cost of each run": checks.BOOKED,
    "accounts": """
        SELECT coalesce(slug, key), spent_nanos, baseline_nanos, held_nanos, limit_nanos, arrivals
        FROM ledger_account LEFT JOIN trajectories_workflow workflow ON workflow.id = workflow_id
        WHERE spent_nanos <> 0""",
    "daily totals": """
        SELECT slug, day, pot, kind, sum(cost_nanos), sum(baseline_nanos), sum(calls), sum(runs)
        FROM ledger_dailytotal JOIN trajectories_workflow workflow ON workflow.id = workflow_id
        GROUP BY slug, day, pot, kind HAVING sum(runs) <> 0""",
    "playbook versions": "SELECT number, digest FROM curation_version",
    "bullets": "SELECT bullet_id, section, content FROM curation_storedbullet",
    "votes": "SELECT bullet_id, tag, count FROM curation_votecount",
    "proposals": """
        SELECT slug, kind, status, title
        FROM reviews_proposal JOIN trajectories_workflow workflow ON workflow.id = workflow_id
        WHERE status <> 'withdrawn'""",
}


class Result(NamedTuple):
    state: dict[str, list[Any]]
    problems: list[str]
    seconds: float


def compare(postgres: Postgres, redis: Redis, *, seed: int, turns: int) -> tuple[Result, Result]:
    one, two = (_work(postgres, redis, copies, seed, turns) for copies in (1, 2))
    return one, two


def _work(postgres: Postgres, redis: Redis, copies: int, seed: int, turns: int) -> Result:
    redis.flush()
    with installation(postgres, redis) as product:
        for _ in range(copies):  # all at once, on an empty database
            product.serve("--no-worker")
            product.start("worker")
        noted = set_up(product, seed)
        wait_until(lambda: len(product.sql("SELECT 1 FROM jobs_worker")) == 2 * copies, "a worker for each queue")
        started = time.monotonic()
        with at_work(product, noted, seed, turns=turns):
            pass
        product.drain()
        seconds = time.monotonic() - started
        ended = [f"{process.args!r} has ended." for process in product.processes if process.poll() is not None]
        return Result(_state(product), [*ended, *checks.problems(product, noted)], seconds)


def _state(product: Installation) -> dict[str, list[Any]]:
    state = {name: sorted(product.sql(query), key=str) for name, query in TABLES.items()}
    client = Client(product, Acknowledged(), "state")
    with client.http:
        for path in ("/ledger", "/budgets", f"/workflows/{DESK}/playbook", f"/workflows/{DESK}/scorecard"):
            state[path] = [json.dumps(client.get(path), sort_keys=True)]
    return state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--turns", type=int, default=100, help="how often each client acts")
    options, is_sound = parser.parse_args(), True
    with Postgres(fsync=True) as postgres, Redis() as redis:
        for seed in options.seeds:
            one, two = compare(postgres, redis, seed=seed, turns=options.turns)
            print(f"Seed {seed}: {one.seconds:.0f} s with one of each, {two.seconds:.0f} s with two")
            for name, rows in one.state.items():
                differing = sorted(set(rows) ^ set(two.state[name]), key=str)
                print(
                    f"  {name}: {len(rows):,}, {'equal' if rows == two.state[name] else f'DIFFERENT: {differing[:6]}'}"
                )
            print(*one.problems, *two.problems, sep="\n", flush=True)
            is_sound &= one.state == two.state and not one.problems and not two.problems
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
