"""A PostgreSQL and a Redis of the tests' own. A test that uses them carries `@pytest.mark.own_services`."""

import shutil

import pytest

from benchmarks.services import Postgres, Redis, postgres_programs


@pytest.fixture(scope="session")
def postgres_cluster():
    if postgres_programs() is None:
        pytest.skip("needs PostgreSQL's initdb")
    with Postgres(fsync=True) as postgres:
        yield postgres


@pytest.fixture
def own_postgres(postgres_cluster):
    """Take `own_postgres.new_database()`. The server is shared between tests, and started again if you stop it."""
    yield postgres_cluster
    if postgres_cluster.process is None:
        postgres_cluster.start()


@pytest.fixture
def own_redis():
    if shutil.which("redis-server") is None:
        pytest.skip("needs redis-server on PATH")
    with Redis() as redis:
        yield redis
