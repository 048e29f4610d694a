"""One vote per run and bullet, which follows the run's verdict unless a model's reflection has tagged it."""

from collections.abc import Collection, Mapping

from curation.ace.bullets import Tag
from curation.models import VOTE_COUNTS, StoredBullet, Vote
from curation.selectors.playbooks import among
from trajectories.models import Run

_TAG_BY_VERDICT = {True: "helpful", False: "harmful", None: ""}


def count_citations(runs: Collection[Run]) -> None:
    """Bring these runs' votes up to date. Doing it twice changes nothing."""
    with VOTE_COUNTS.following(Vote.objects.filter(run__in=runs)):
        _replace_votes(runs)


def _replace_votes(runs: Collection[Run]) -> None:
    known = {each: _known_ids(each, runs) for each in {run.workflow_id for run in runs if run.cited_bullets}}
    by_id = {run.pk: run for run in runs}
    wanted = {(run.pk, each) for run in runs for each in run.cited_bullets if each in known[run.workflow_id]}
    outdated = []
    for vote in Vote.objects.filter(run__in=by_id):
        run, place = by_id[vote.run_id], (vote.run_id, vote.bullet_id)
        if (vote.workflow_id, vote.verdict) == (run.workflow_id, run.verified) and (
            place in wanted or vote.tagged_by_model
        ):
            wanted.discard(place)
        else:
            outdated.append(vote.pk)
    for portion in among(Vote.objects.all(), "pk", outdated):
        portion.delete()
    fresh = (_vote(by_id[run_id], each, _TAG_BY_VERDICT[by_id[run_id].verified]) for run_id, each in sorted(wanted))
    Vote.objects.bulk_create(fresh, ignore_conflicts=True, batch_size=1000)


def record_tags(*, run: Run, tags: Mapping[str, Tag]) -> None:
    """A reflection's tags, in place of those that the verdict gave. Ids that were never bullets are ignored."""
    known = StoredBullet.objects.filter(workflow_id=run.workflow_id, bullet_id__in=tags)
    with VOTE_COUNTS.following(run.votes.all()):
        Vote.objects.bulk_create(
            [_vote(run, each, tags[each], by_model=True) for each in known.values_list("bullet_id", flat=True)],
            update_conflicts=True,
            unique_fields=["run", "bullet_id"],
            update_fields=["tag", "tagged_by_model", "verdict"],
        )


def _known_ids(workflow_id: int, runs: Collection[Run]) -> set[str]:
    cited = {each for run in runs if run.workflow_id == workflow_id for each in run.cited_bullets}
    portions = among(StoredBullet.objects.filter(workflow_id=workflow_id), "bullet_id", cited)
    return {bullet_id for rows in portions for bullet_id in rows.values_list("bullet_id", flat=True)}


def _vote(run: Run, bullet_id: str, tag: str, *, by_model: bool = False) -> Vote:
    return Vote(
        workflow_id=run.workflow_id,
        run=run,
        bullet_id=bullet_id,
        tag=tag,
        verdict=run.verified,
        tagged_by_model=by_model,
    )
