"""What the installation holds, against what its clients were told."""

from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal

from benchmarks.drill.clients import Acknowledged, Client
from benchmarks.drill.installation import Installation

BOOKED = """
SELECT run.external_id, (SELECT sum(cost_nanos) FROM ledger_entry WHERE subject = 'run:' || run.id)
FROM trajectories_run run
"""


def problems(product: Installation, noted: Acknowledged) -> list[str]:
    return [
        *run_problems(product, noted),
        *_total_problems(product, noted),
        *_playbook_problems(product, noted),
        *_reservation_problems(product, noted),
        *job_problems(product),
        *_log_problems(product),
        *product.command("verify")["problems"],
    ]


def run_problems(product: Installation, noted: Acknowledged) -> Iterator[str]:
    booked = product.sql(BOOKED)
    yield from _differences("runs", Counter(noted.runs.keys()), Counter(name for name, _ in booked))
    if wrong := [name for name, nanos in booked if nanos != noted.runs.get(name, nanos)]:
        yield f"Runs booked at another cost than their tokens give: {len(wrong)}, such as {wrong[0]}."


def _total_problems(product: Installation, noted: Acknowledged) -> Iterator[str]:
    runs, dollars = len(noted.runs), Decimal(sum(noted.runs.values())) / 10**9
    client = Client(product, Acknowledged(), "checks")
    with client.http:
        for path in ("/summary", "/ledger"):
            answer = client.get(path)
            if (answer["runs"], Decimal(answer["cost_usd"])) != (runs, dollars):
                yield f"{path} gives {answer['runs']} runs and ${answer['cost_usd']}, not {runs} and ${dollars}."


def _playbook_problems(product: Installation, noted: Acknowledged) -> Iterator[str]:
    bullets = product.sql("SELECT content FROM curation_storedbullet WHERE is_active")
    yield from _differences("approved lessons", Counter(noted.lessons), Counter(row[0] for row in bullets))
    [(versions,)] = product.sql("SELECT count(*) FROM curation_version")
    if versions != len(noted.lessons):
        yield f"{len(noted.lessons)} approvals made {versions} versions."


def _reservation_problems(product: Installation, noted: Acknowledged) -> Iterator[str]:
    """One whose answer was lost stays held until it expires, which is right."""
    statuses = dict(product.sql("SELECT key, status FROM ledger_reservation"))
    if wrong := [key for key in noted.reservations if statuses.get(key) != "released"]:
        yield f"Reservations that are lost, or still held after their run: {len(wrong)}."
    if not noted.reservations:
        yield "No reservation was taken, so none was tested."


def job_problems(product: Installation) -> Iterator[str]:
    for label, error in product.sql("SELECT label, error FROM jobs_job WHERE status = 'failed'"):
        yield f"The job “{label}” has failed: {error}"
    if left := product.sql("SELECT DISTINCT handler FROM trajectories_backlogentry"):
        yield f"Runs are left in the backlogs of {left}."


def _log_problems(product: Installation) -> Iterator[str]:
    if "Traceback" in (log := product.log.read_text()):
        first = log.rfind("\n", 0, log.index("\nTraceback"))
        yield f"The log has a traceback:{log[first:][:3000]}"


def _differences(what: str, expected: Mapping[str, int], found: Mapping[str, int]) -> Iterator[str]:
    if lost := [name for name in expected if name not in found]:
        yield f"Lost {what}: {len(lost)}, such as {lost[0]}."
    if extra := [name for name, times in found.items() if times > expected.get(name, 0)]:
        yield f"Doubled or unknown {what}: {len(extra)}, such as {extra[0]}."
