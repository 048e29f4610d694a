import json
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from filmroom_client import programs as language
from foundation.rollups import Rollup
from ledger.models import Attempt
from procedures.models import Procedure
from procedures.programs.compiler.results import Replay, first_failed_run
from reviews.models import Proposal
from trajectories.models import Run, Workflow


class Compilation(models.Model):
    """One try at a program. Refused tries without a model follow each new run, so in a row they share one record."""

    procedure = models.ForeignKey(Procedure, models.PROTECT, related_name="compilations")
    version = models.PositiveIntegerField()  # of the procedure
    attempt = models.OneToOneField(Attempt, models.PROTECT, null=True, related_name="+")  # when it was paid for
    author = models.CharField(max_length=200, default="")  # the model or person; empty for the compiler
    refusal = models.TextField(default="")  # empty when it gave a program
    drafts = models.JSONField(default=list)  # per model call: its id, and why its draft was refused
    replays = models.JSONField(default=list)
    evidence_digest = models.CharField(max_length=64, default="")
    newest_run = models.BigIntegerField(default=0)
    tries = models.PositiveIntegerField(default=1)
    at = models.DateTimeField(default=timezone.now)

    @property
    def findings(self) -> list[Replay]:
        return [Replay(*replay) for replay in self.replays]

    @property
    def first_failure(self) -> int | None:
        return first_failed_run(self.findings)


class Program(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending", "Awaiting review"
        ACTIVE = "active", "Serving"
        REJECTED = "rejected", "Rejected"
        WITHDRAWN = "withdrawn", "Withdrawn"
        RETIRED = "retired", "Retired"

    CURRENT = (Status.PENDING, Status.ACTIVE)

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="programs")
    procedure = models.ForeignKey(Procedure, models.PROTECT, related_name="programs")
    version = models.PositiveIntegerField()  # of the procedure that it carries out
    compilation = models.OneToOneField(Compilation, models.PROTECT)
    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="program")
    title = models.TextField()
    source = models.TextField()  # JSON as text, since PostgreSQL's jsonb would reorder its keys
    fingerprint = models.CharField(max_length=64)
    notes = models.JSONField(default=list)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    ended_because = models.TextField(default="")
    is_unwanted = models.BooleanField(default=False)  # by a reviewer or a live check, so never proposed again
    drifted_at = models.DateTimeField(null=True)  # earlier runs show an interface that is gone
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["procedure"], condition=models.Q(status__in=["pending", "active"]), name="one_current_program"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("programs:program", args=[self.pk])

    @property
    def document(self) -> Any:
        return json.loads(self.source)

    @cached_property
    def loaded(self) -> language.Program:
        """It was checked before it was stored, and the client checks it again."""
        return language.Program(self.document)

    @property
    def family_key(self) -> str:
        return str(self.procedure_id)


class LiveCheck(models.Model):
    program = models.ForeignKey(Program, models.PROTECT, related_name="live_checks")
    fingerprint = models.CharField(max_length=64)  # an edited program is not the one that was tried
    author = models.CharField(max_length=150)
    trials = models.JSONField()  # each with task, outcome and reason
    at = models.DateTimeField(default=timezone.now)


class Use(models.Model):
    """A live run that a program began."""

    class Outcome(models.TextChoices):
        SERVED = "served", "Served"
        HANDED_OVER = "handed_over", "Handed over as planned"
        HELD_BACK = "held_back", "Rightly stopped by a check"  # the agent then did without the program's writes too
        FAILED = "failed", "Failed, and the agent took over"
        SILENT = "silent", "Failed silently"

    REPORTED_DONE = (Outcome.SERVED, Outcome.SILENT)

    program = models.ForeignKey(Program, models.PROTECT, related_name="uses", db_index=False)
    run = models.OneToOneField(Run, models.CASCADE, related_name="program_use")
    outcome = models.CharField(max_length=12, choices=Outcome)
    reason = models.TextField(default="")
    # Copies of the run's, so that neither the page nor the watch for drift has to join a long history.
    occurred_at = models.DateTimeField()
    is_judged = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["program", "occurred_at", "run"])]


class UseCount(models.Model):
    program = models.ForeignKey(Program, models.PROTECT, related_name="use_counts", db_index=False)
    outcome = models.CharField(max_length=12, choices=Use.Outcome)
    is_judged = models.BooleanField()
    count = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["program", "outcome", "is_judged"], name="uses_counted_once")]


USE_COUNTS = Rollup("programs' runs", Use, UseCount, ("program_id", "outcome", "is_judged"))
