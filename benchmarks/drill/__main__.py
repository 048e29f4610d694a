"""The fault drill: python -m benchmarks.drill. Prints a row for each seed, and exits with 1 if any found a problem."""

import argparse
import sys
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

from benchmarks.drill.course import Outcome, drill
from benchmarks.drill.installation import Stuck, installation
from benchmarks.services import Postgres, Redis

COLUMNS = (
    *("Database", "Seed", "Faults", "Runs", "Approvals", "Reservations", "Booked"),
    *("No answer", "503", "Jobs taken over", "Drained in", "Problems"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["postgres", "sqlite"], nargs="+", default=["postgres", "sqlite"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--rounds", type=int, default=2, help="how often each fault strikes")
    parser.add_argument("--careless", action="store_true", help="turn off synchronous_commit, which should fail")
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the product's logs")
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|", flush=True)
    passed = [_passes(database, seed, options) for database in options.database for seed in options.seeds]
    sys.exit(not all(passed))


def _passes(database: str, seed: int, options: argparse.Namespace) -> bool:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(fsync=True)) if database == "postgres" else None
        redis = stack.enter_context(Redis()) if postgres else None
        careless = {"PGOPTIONS": "-c synchronous_commit=off"} if options.careless else {}
        product = stack.enter_context(installation(postgres, redis, **careless))
        try:
            outcome = drill(product, postgres, redis, seed=seed, rounds=options.rounds)
            print(f"| {database} | {seed} | {' | '.join(_cells(outcome))} |", flush=True)
            problems = outcome.problems
        except Stuck as stuck:
            problems = [str(stuck)]
        if options.logs:
            (options.logs / f"{database}-{seed}.log").write_text(product.log.read_text())
    for problem in problems:
        print(f"{database}, seed {seed}: {problem}", file=sys.stderr, flush=True)
    return not problems


def _cells(outcome: Outcome) -> list[str]:
    noted = outcome.noted
    work = (outcome.faults, len(noted.runs), len(noted.lessons), len(noted.reservations))
    trouble = (noted.statuses[0], noted.statuses[503], outcome.jobs_taken_over)
    return [
        *(f"{count:,}" for count in work),
        f"${Decimal(sum(noted.runs.values())) / 10**9}",
        *(f"{count:,}" for count in trouble),
        f"{outcome.drain_seconds:.0f} s",
        str(len(outcome.problems)),
    ]


if __name__ == "__main__":
    main()
