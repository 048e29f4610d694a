"""Many logs have no token counts. Looking for the latest runs with a cost must not read all of them."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ledger.models import Booking, Family, Served
from ledger.selectors.estimates import recent_cost
from ledger.selectors.what_if import recording
from trajectories.services.workflows import ensure_workflow


@pytest.mark.django_db
def test_runs_with_a_cost_are_found_through_indexes_that_hold_no_others():
    workflow = ensure_workflow("shop")
    family = Family.objects.create(workflow=workflow, key="")
    Booking.objects.bulk_create(
        Booking(run_id=number, family=family, workflow=workflow, served=Served.AGENT) for number in range(2000)
    )

    with CaptureQueriesContext(connection) as made:
        recent_cost(family, Served.AGENT), recording(workflow), recording()

    with connection.cursor() as cursor:
        cursor.execute("ANALYZE ledger_booking")
        plans = []
        for query in made.captured_queries:
            cursor.execute(f"{connection.ops.explain_query_prefix()} {query['sql']}")
            plans.append(str(cursor.fetchall()))
    assert ["priced_" in plan for plan in plans] == [True] * 3, plans
