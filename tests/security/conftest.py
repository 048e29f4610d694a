import pytest
from django.db import transaction

from tests.modelcalls.scripted import ScriptedModel
from tests.security.crawling import crawl
from tests.security.sound import sound_requests
from tests.security.world import World

# Pages that differ by the kind of thing that they show.
MANY_KINDS = dict.fromkeys(
    ["/queue/{proposal_id}/", "/runs/{run_id}/", "/forks/runs/{run_id}/", "/procedures/{procedure_id}/"], 10
)


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """Built once for a module, in a transaction around those of its tests."""
    with django_db_blocker.unblock(), transaction.atomic(), pytest.MonkeyPatch.context() as patch:
        world, model = World(), ScriptedModel()
        for name, value in model.environment().items():
            patch.setenv(name, value)
        world.adapt(model)
        yield world
        model.close()
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def visited(world):
    """All that an admin can reach by links."""
    return list(crawl(world.people["admin"], ["/", *world.unlinked()], per_kind=MANY_KINDS))


@pytest.fixture(scope="module")
def sound(world):
    return sound_requests(world)


@pytest.fixture(scope="module")
def openapi(world):
    return world.call("GET", "/api/v1/openapi.json").json()
