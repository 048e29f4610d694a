"""Storing runs: new ones are added, grown ones extended, and repeated ones change nothing."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import Actor
from foundation.bulk import insert_objects, insert_rows
from foundation.refusals import Refusal
from pricing.selectors import price_book
from trajectories.bounds import Headroom
from trajectories.formats.reader import SHAPE_ERRORS, rejection_for
from trajectories.formats.redaction import clean_run
from trajectories.models import Run, RunTool, Screenshot, Step, Tool, Verdict, Workflow
from trajectories.receipts import Receipt
from trajectories.records import Rejection, RunRecord
from trajectories.rows import NAME_LENGTH, STEP_COLUMNS
from trajectories.selectors import slug_of
from trajectories.services.arrivals import Arrival
from trajectories.services.changes import Changes
from trajectories.services.verdicts import standing_verdict
from trajectories.services.workflows import ensure_workflow, lock_workflows

DEFAULT_WORKFLOW = "default"


def store_runs(
    items: Iterable[RunRecord | Rejection], *, actor: Actor, live: bool, workflow: str = "", cleaned: bool = False
) -> Receipt:
    """Store a batch in one transaction. One bad run is rejected alone.

    A record with `pk` set replaces that run whatever it held, and may move it to another workflow.
    `cleaned` says that the caller has already redacted the records.
    """
    return PreparedRuns(items, actor=actor, live=live, workflow=workflow, cleaned=cleaned).store()


class PreparedRuns:
    """Making one redacts and prices the runs, which is slow and needs no lock. `store` then writes them, once."""

    def __init__(
        self, items: Iterable[RunRecord | Rejection], *, actor: Actor, live: bool, workflow: str, cleaned: bool = False
    ) -> None:
        items = list(items)
        self.actor, self.live, self.now = actor, live, timezone.now()
        self.prices, self.headroom = price_book(), Headroom()
        self.receipt, self.changes = Receipt(), Changes()
        self.workflows = _listed_workflows({workflow or item.workflow for item in items if isinstance(item, RunRecord)})
        self.stored: dict[Arrival | None, Run] = {}
        self.unsaved: list[tuple[Arrival, Run]] = []
        self.arrivals = [self._prepare(item, workflow, cleaned) for item in items]

    def store(self) -> Receipt:
        self._write([arrival for arrival in self.arrivals if arrival])
        self.receipt.run_ids = [run.pk if (run := self.stored.get(arrival)) else None for arrival in self.arrivals]
        return self.receipt

    @property
    def textless_ids(self) -> set[int]:
        """After `store`: those of the runs whose text has been deleted."""
        return {run.pk for run in self.stored.values() if run.text_deleted_at}

    def _prepare(self, item: RunRecord | Rejection, workflow: str, cleaned: bool) -> Arrival | None:
        if isinstance(item, Rejection):
            self.receipt.reject(item)
            return None
        try:
            arrival = Arrival(item if cleaned else clean_run(item), self.prices, self.now, live=self.live)
            self.headroom.take(arrival.nanos)
            name = workflow or arrival.record.workflow or DEFAULT_WORKFLOW
            if name not in self.workflows:
                self.workflows[name] = ensure_workflow(name)
            arrival.workflow = arrival.fields["workflow"] = self.workflows[name]
        except Refusal as refusal:
            self.receipt.reject(Rejection(item.where, str(refusal)))
        except SHAPE_ERRORS as error:
            self.receipt.reject(rejection_for(error, item.where))
        else:
            return arrival
        return None

    def _write(self, arrivals: list[Arrival]) -> None:
        if not arrivals:
            return
        replaced_ids = [arrival.record.pk for arrival in arrivals if arrival.record.pk]
        replaced = Run.objects.filter(pk__in=replaced_ids)
        targets = {arrival.workflow.pk for arrival in arrivals}
        with transaction.atomic():
            homes = replaced.values_list("workflow_id", flat=True) if replaced_ids else ()
            # Another writer may have emptied and unlisted one since it was looked up.
            if unlisted := lock_workflows(targets.union(homes)) & targets:
                Workflow.objects.filter(pk__in=unlisted).update(is_listed=True)
            by_pk = replaced.in_bulk() if replaced_ids else {}
            namesakes: dict[tuple[int, str], list[Run]] = defaultdict(list)
            ids = {arrival.external_id for arrival in arrivals if arrival.record.pk not in by_pk}
            for run in Run.objects.filter(external_id__in=ids):
                namesakes[run.workflow_id, run.external_id].append(run)
            sources = {run.workflow_id for run in by_pk.values()}
            for arrival in arrivals:
                self._place(arrival, by_pk.get(arrival.record.pk), namesakes[arrival.workflow.pk, arrival.external_id])
            self._insert_unsaved()
            if sources:
                Workflow.objects.filter(pk__in=sources, runs=None).update(is_listed=False)
            self.changes.save()
        self.receipt.totals = self.changes.totals
        self.receipt.workflows = {arrival.workflow.slug for arrival in arrivals}

    def _place(self, arrival: Arrival, replaced: Run | None, namesakes: list[Run]) -> None:
        if any(run.pk is None for run in namesakes):
            self._insert_unsaved()
        run = replaced or arrival.find_among(namesakes)
        if run is None:
            run = self._new_run(arrival)
            namesakes.append(run)
        elif arrival.is_textless_export:
            self.receipt.duplicates += 1
        elif run.text_deleted_at and (replaced or arrival.record.id_is_unique):
            # With nothing left to compare, only a copy that begins with the very same steps can add to it.
            self._update(arrival, run, not replaced and arrival.continues(run) and arrival.brings_news(run))
        elif replaced or arrival.record.id_is_unique:
            stored = (run.workflow_id, run.steps_digest, run.fields_digest)
            differs = stored != (arrival.workflow.pk, arrival.steps_digest, arrival.fields_digest)
            self._update(arrival, run, differs and bool(replaced or len(arrival.digests) >= run.step_count))
        elif arrival.continues(run):
            self._update(arrival, run, arrival.brings_news(run))
        elif arrival.is_earlier_copy_of([run]):
            self.receipt.duplicates += 1
        else:
            why = f"Run {arrival.external_id} was already reported with other steps. Give each run an id of its own."
            self.receipt.reject(Rejection(arrival.record.where, why))
            return
        self.stored[arrival] = run

    def _new_run(self, arrival: Arrival) -> Run:
        record = arrival.record
        run = Run(
            external_id=arrival.external_id,
            fingerprint=arrival.fingerprint,
            origin=Run.Origin.LIVE if self.live else Run.Origin.HISTORY,
            reported_by=self.actor.name,
            key_id=self.actor.key_id,
            received_at=self.now,
            occurred_at=arrival.fields["started_at"] or self.now,
            claimed=record.claimed,
            verified=record.verified,
            reported_verdict=record.verified,
            score=record.score,
            **arrival.fields,
        )
        self.unsaved.append((arrival, run))
        return run

    def _insert_unsaved(self) -> None:
        if not self.unsaved:
            return
        runs = [run for _, run in self.unsaved]
        _insert_runs(runs)
        Verdict.objects.bulk_create(self._verdict(run) for run in runs if run.verified is not None)
        _insert_steps([(arrival, run, 0) for arrival, run in self.unsaved])
        for run in runs:
            self.changes.added(run)
        self.unsaved = []

    def _update(self, arrival: Arrival, run: Run, has_news: bool) -> None:
        if not has_news:
            self.receipt.duplicates += 1
            return
        if run.text_deleted_at:
            arrival.drop_text()
        record = arrival.record
        _insert_steps([(arrival, run, _drop_outdated_steps(arrival, run))])
        with self.changes.editing(run):
            for name, value in arrival.fields.items():
                setattr(run, name, value)
            run.occurred_at = run.started_at or run.received_at
            run.claimed = run.claimed if record.claimed is None else record.claimed
            if record.verified not in (None, run.reported_verdict):
                run.reported_verdict, run.score = record.verified, record.score
                self._verdict(run).save()
                run.verified = standing_verdict(list(run.verdicts.all())).success
        self.receipt.updated += 1

    def _verdict(self, run: Run) -> Verdict:
        return Verdict(run=run, success=bool(run.reported_verdict), source=Verdict.Source.RUN, author=self.actor.name)


def _listed_workflows(names: set[str]) -> dict[str, Workflow]:
    """Those of the names that `ensure_workflow` would only look up, in one query."""
    slugs = {name: slug_of(name) for name in names}
    found = Workflow.objects.filter(is_listed=True).in_bulk(set(slugs.values()), field_name="slug")
    return {name: found[slug] for name, slug in slugs.items() if slug in found}


def _insert_runs(runs: list[Run]) -> None:
    insert_objects(Run, runs)
    stored = Run.objects.filter(external_id__in={run.external_id for run in runs})
    ids = {row[1:]: row[0] for row in stored.values_list("pk", "external_id", "workflow_id", "fingerprint")}
    for run in runs:
        run.pk, run._state.adding = ids[run.external_id, run.workflow_id, run.fingerprint], False


def _drop_outdated_steps(arrival: Arrival, run: Run) -> int:
    """Returns how many stored steps remain."""
    RunTool.objects.filter(run=run).delete()
    if arrival.continues(run):
        return run.step_count
    stored = run.steps.order_by("index").values_list("digest", flat=True)
    kept = sum(old == new for old, new in zip(stored, arrival.digests, strict=False))
    run.steps.filter(index__gte=kept).delete()
    run.screenshots.filter(index__gte=kept).delete()
    return kept


def _insert_steps(parts: list[tuple[Arrival, Run, int]]) -> None:
    """Each part is a run and the index from which its steps are new."""
    if not parts:
        return
    steps: list[tuple[Any, ...]] = []
    screenshots, uses = [], set()
    for arrival, run, first in parts:
        for index, step in enumerate(arrival.record.steps):
            if step.kind == "tool" and step.actor == "agent" and step.name:
                uses.add((run.pk, (run.workflow_id, step.name[:NAME_LENGTH])))
            if index >= first:
                steps.append((run.pk, index, *arrival.step_values[index]))
                if step.screenshot:
                    screenshots.append(Screenshot(run=run, index=index, **step.screenshot._asdict()))
    insert_rows(Step, STEP_COLUMNS, steps)
    Screenshot.objects.bulk_create(screenshots, batch_size=20)
    tool_ids = _tool_ids({tool for _, tool in uses})
    insert_rows(RunTool, ("run_id", "tool_id"), [(run_id, tool_ids[tool]) for run_id, tool in uses])


def _tool_ids(tools: set[tuple[int, str]]) -> dict[tuple[int, str], int]:
    stored = Tool.objects.filter(workflow__in={workflow_id for workflow_id, _ in tools})
    ids = {(workflow_id, name): pk for pk, workflow_id, name in stored.values_list("pk", "workflow_id", "name")}
    new = Tool.objects.bulk_create(Tool(workflow_id=w, name=name) for w, name in sorted(tools - ids.keys()))
    return ids | {(tool.workflow_id, tool.name): tool.pk for tool in new}
