"""What goes wrong. Each fault lasts a moment, and then only what an init system would do is done about it."""

import random
import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

import psutil
from celery import Celery

from benchmarks.drill.installation import Installation, Stuck, is_alive, wait_until
from benchmarks.services import Postgres, Redis

ORPHAN_SECONDS = 30


@dataclass
class Faults:
    product: Installation
    postgres: Postgres | None
    redis: Redis | None
    draw: random.Random

    def all(self) -> list[Callable[[], None]]:
        everywhere = [self.kill_server, self.kill_workers, self.kill_all, self.flush_broker, self.deliver_twice]
        with_services = [self.stop_redis, self.restart_postgres, self.crash_postgres, self.kill_postgres]
        return everywhere + (with_services if self.postgres else [])

    def kill_server(self) -> None:
        self._kill_server(with_workers=False)

    def kill_workers(self) -> None:
        self._catch_a_job_running()
        _kill(self.product.workers())

    def kill_all(self) -> None:
        self._catch_a_job_running()
        self._kill_server(with_workers=True)

    def flush_broker(self) -> None:
        for _ in range(20):
            if self.redis:
                self.redis.flush()
            else:
                with closing(sqlite3.connect(self.product.home / "broker.sqlite3", timeout=60)) as broker, broker:
                    broker.execute("UPDATE kombu_message SET visible = 0")
            time.sleep(0.05)

    def deliver_twice(self) -> None:
        """Sends every job twice more, be it queued, running or done."""
        url = self.product.redis_url or f"sqla+sqlite:///{self.product.home / 'broker.sqlite3'}"
        with Celery(broker=url, set_as_current=False) as app, app.connection_for_write() as connection:
            for job_id, queue in self.product.sql("SELECT id, queue FROM jobs_job") * 2:
                app.send_task("filmroom.run_job", args=[job_id], queue=queue, connection=connection)

    def stop_redis(self) -> None:
        assert self.redis
        self.redis.kill()
        self._stay_down()
        self.redis.start()

    def restart_postgres(self) -> None:
        self._interrupt_postgres(lambda postgres: postgres.stop(signal.SIGINT))

    def crash_postgres(self) -> None:
        """Immediate mode: no checkpoint, so it recovers from its log."""
        self._interrupt_postgres(lambda postgres: postgres.stop(signal.SIGQUIT))

    def kill_postgres(self) -> None:
        self._interrupt_postgres(Postgres.kill)

    def _interrupt_postgres(self, stop: Callable[[Postgres], None]) -> None:
        assert self.postgres
        self._catch_a_job_running()
        stop(self.postgres)
        self._stay_down()
        self.postgres.start()

    def _kill_server(self, *, with_workers: bool) -> None:
        [(port, server)], workers = self.product.servers.items(), self.product.workers()
        server.kill()
        server.wait()
        _kill(workers if with_workers else [])
        self.product.serve(port=port)
        try:
            wait_until(lambda: not any(map(is_alive, workers)), "the dead server's workers to end", ORPHAN_SECONDS)
        finally:
            _kill(workers)
        wait_until(self.product.is_serving, "the new server")

    def _catch_a_job_running(self) -> None:
        """By a living worker: the lease of a dead one's job is not renewed, but its row says the same."""
        running = "SELECT id, lease_until FROM jobs_job WHERE status = 'running'"
        before = set(self.product.sql(running))
        with suppress(Stuck):
            wait_until(lambda: set(self.product.sql(running)) - before, "a job", 20)

    def _stay_down(self) -> None:
        time.sleep(self.draw.uniform(0.2, 1.5))


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
