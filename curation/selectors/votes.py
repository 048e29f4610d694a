"""Counters. They show what went with success, not what caused it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.db.models import Min, QuerySet

from curation.ace.bullets import Bullet
from curation.models import VOTE_COUNTS, Vote, VoteCount
from trajectories.models import Run

UNUSED_AFTER_RUNS = 200


class Counters(NamedTuple):
    helpful: int
    harmful: int
    neutral: int
    cited: int  # by runs here, with or without a verdict

    @property
    def is_problematic(self) -> bool:
        return self.harmful > 0 and self.harmful >= self.helpful


def votes_for(workflow_id: int, bullet: Bullet) -> QuerySet[Vote]:
    return Vote.objects.filter(workflow_id=workflow_id, bullet_id__in=[bullet.id, *bullet.absorbed])


def counters(workflow_id: int, bullets: Collection[Bullet]) -> dict[str, Counters]:
    """What each bullet brought with it, plus the votes for it and for all that was merged into it."""
    votes = VoteCount.objects.filter(workflow_id=workflow_id)
    if len(bullets) <= 100:
        votes = votes.filter(bullet_id__in=[each for bullet in bullets for each in (bullet.id, *bullet.absorbed)])
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for bullet_id, tag, count in votes.values_list("bullet_id", "tag", "count"):
        tags[bullet_id][tag] = count
    return {bullet.id: _summed(bullet, tags) for bullet in bullets}


def _summed(bullet: Bullet, tags: dict[str, Counter[str]]) -> Counters:
    own = sum((tags[each] for each in (bullet.id, *bullet.absorbed) if each in tags), Counter[str]())
    return Counters(
        (bullet.helpful or 0) + own["helpful"],
        (bullet.harmful or 0) + own["harmful"],
        (bullet.neutral or 0) + own["neutral"],
        own.total(),
    )


def with_votes(workflow_id: int, bullets: Collection[Bullet]) -> list[Bullet]:
    """For export. An imported bullet's counters stay unknown until a run cites it."""
    found = counters(workflow_id, bullets)
    return [
        bullet
        if bullet.helpful is None and not bullet.reviewed_in and not any(found[bullet.id])
        else _counted(bullet, found[bullet.id])
        for bullet in bullets
    ]


def _counted(bullet: Bullet, counts: Counters) -> Bullet:
    return bullet._replace(helpful=counts.helpful, harmful=counts.harmful, neutral=counts.neutral)


def long_unused(workflow_id: int, served: Collection[Bullet]) -> list[Bullet]:
    """Bullets that the latest citing runs all had, and none of them cited. Runs that cite nothing tell us nothing."""
    votes = Vote.objects.filter(workflow_id=workflow_id)
    run_ids = list(votes.order_by("-run_id").values_list("run_id", flat=True).distinct()[:UNUSED_AFTER_RUNS])
    if len(run_ids) < UNUSED_AFTER_RUNS:
        return []
    oldest = Run.objects.filter(pk__in=run_ids).aggregate(version=Min("playbook_version"))["version"] or 0
    cited = set(Vote.objects.filter(run__in=run_ids).values_list("bullet_id", flat=True))
    return [
        bullet
        for bullet in served
        if max(bullet.added_in, bullet.reviewed_in) <= oldest and cited.isdisjoint((bullet.id, *bullet.absorbed))
    ]


def problems() -> Iterator[str]:
    return VOTE_COUNTS.problems()
