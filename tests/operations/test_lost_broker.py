import pytest

from benchmarks.drill.installation import installation, wait_until
from jobs.worker import THREADS

JOBS = 3 * THREADS


@pytest.mark.own_services
def test_a_worker_that_is_busy_when_redis_dies_takes_jobs_again_afterwards(own_redis):
    def count(status):
        return len(product.sql(f"SELECT 1 FROM jobs_job WHERE status = '{status}'"))

    with installation(None, own_redis, FILMROOM_JOB_LEASE_SECONDS="6") as product:
        product.command("verify")
        for subject in range(JOBS):
            product.sql(f"""
                INSERT INTO jobs_job (handler, subject_id, label, queue, status, attempts, interruptions,
                                      created_at, due_at, send_at, done, total, waiting_for, error)
                VALUES ('tests.jobs.handlers.endless', {subject}, '', 'learning', 'queued', 0, 0,
                        '2020-01-01', '2020-01-01', '2020-01-01', 0, 0, '', '')""")
        product.start("worker", "--queue", "learning")
        wait_until(lambda: count("running") == THREADS, "a busy worker")
        with own_redis.client() as client:
            wait_until(lambda: client.llen("learning") <= THREADS, "it to fetch its next messages")

        own_redis.kill()
        (product.home / "go").touch()
        wait_until(lambda: count("done") > THREADS or "consumer" in product.log.read_text(), "it to miss Redis")
        own_redis.start()

        product.drain()
        assert count("done") == JOBS
