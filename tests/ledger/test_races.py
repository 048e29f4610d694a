"""Several processes on the database that the environment names: SQLite, or PostgreSQL."""

import json

RACES = """
import json, multiprocessing, threading
from django.db import connections
from ledger import services
from ledger.models import Attempt, Entry
from foundation.snapshot import snapshot
from ledger.services.decisions import reconsider
from ledger.services.verification import problems
from tests.ledger.helpers import *

def race(work, count=8):
    connections.close_all()
    forking = multiprocessing.get_context("fork")
    barrier, results = forking.Barrier(count), forking.SimpleQueue()
    def contend(number):
        barrier.wait()
        try:
            results.put(work(number))
        except services.OverBudget:
            results.put(None)
    processes = [forking.Process(target=contend, args=[number]) for number in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        assert process.exitcode == 0
    return [result for _ in processes if (result := results.get()) is not None]

found = {}
found["first ever"] = len(race(lambda number: services.release(reserve(1).pk) or 1))
spend(19)
[held] = found["learning"] = race(lambda number: reserve("0.60").pk)
found["settled"] = race(lambda number: services.settle(held, MODEL, usage_costing("0.5")))
found["charges"] = Entry.objects.filter(subject=f"call:{held}").count()
found["same key"] = len(set(race(lambda number: reserve("0.30", key="once").pk)))

set_budget(attempt_cap="100")
families = [ready_family(f"workflow-{number}") for number in range(4)]
report(*(routed_run("0.25", workflow=family.workflow.slug) for family in families for _ in range(4)))
found["serving"] = race(lambda number: reserve("0.60", Kind.PROGRAM_RUN, workflow_id=families[0].workflow_id).pk)
services.release(found["serving"][0])

change_budget({"margin": "4", "attempt_cap": "0.1"}, actor=ADMIN)  # room for one attempt, and four that want it
race(lambda number: reconsider(families[number % 4].pk))
found["attempts"] = Attempt.objects.filter(status="open").count()

with snapshot():
    before = Entry.objects.count()
    writer = threading.Thread(target=spend, args=["0.01"])
    writer.start()
    writer.join()
    found["seen by verify"] = Entry.objects.count() - before
found["written meanwhile"] = Entry.objects.count() - before
print(json.dumps(found | {"problems": problems()}))
"""


def test_of_eight_processes_only_one_gets_the_last_dollar(new_product):
    found = json.loads(new_product(FILMROOM_MODEL="openai:gpt-4o-mini").python(RACES))

    assert found["first ever"] == 8
    assert len(found["learning"]) == len(found["serving"]) == 1
    assert (found["settled"], found["charges"]) == ([500_000_000] * 8, 1)
    assert found["same key"] == found["attempts"] == 1
    assert (found["seen by verify"], found["written meanwhile"]) == (0, 1)
    assert found["problems"] == []
