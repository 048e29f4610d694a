from functools import cached_property

from django.db import models
from django.urls import reverse

from procedures.trace import procedure as values
from reviews.models import Proposal
from trajectories.models import Run, Workflow


class Procedure(models.Model):
    """What its versions have in common. `selectors.procedures` adds its `status`."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        RETIRED = "retired"
        WITHDRAWN = "withdrawn"  # the runs stopped supporting it before anyone decided

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="procedures", db_index=False)
    key = models.CharField(max_length=255)
    origin = models.CharField(max_length=10)
    goal = models.TextField()
    title = models.TextField()
    served = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")
    is_retired = models.BooleanField(default=False)
    doubt = models.TextField(default="")  # why the latest runs no longer give this procedure

    status: str

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "key"], name="procedure_keyed_once")]

    def get_absolute_url(self) -> str:
        return reverse("procedure", args=[self.pk])


class Version(models.Model):
    """Its steps and conditions never change. Its counts follow the runs."""

    procedure = models.ForeignKey(Procedure, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="procedure_version")
    induced = models.JSONField()
    edits = models.JSONField(default=list)  # reviewers', which later versions inherit
    body = models.JSONField()  # what was induced, with the edits made
    summary = models.TextField()  # how it came about
    is_rollback = models.BooleanField(default=False)
    replaced = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")  # when it was approved

    class Meta:
        constraints = [models.UniqueConstraint(fields=["procedure", "number"], name="procedure_version_numbered_once")]

    def get_absolute_url(self) -> str:
        return f"{reverse('procedure', args=[self.procedure_id])}?version={self.number}"

    @cached_property
    def value(self) -> values.Procedure:
        return values.Procedure.from_json(self.body)

    @cached_property
    def unedited(self) -> values.Procedure:
        return values.Procedure.from_json(self.induced)


class Group(models.Model):
    """Runs that are induced from together: a workflow's tool logs, its runs on pages, or one task's episodes."""

    class Kind(models.TextChoices):
        TOOLS = "tools"
        PAGES = "pages"
        TASK = "task"

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    key = models.CharField(max_length=255)
    is_stale = models.BooleanField(default=True)
    marks = models.JSONField(default=dict)  # of tools, as the last induction saw them
    unexplained = models.JSONField(default=list)  # what gave no procedure, and why

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "kind", "key"], name="run_group_keyed_once")]
        indexes = [models.Index(fields=["workflow", "is_stale"])]


class Sample(models.Model):
    """A run as induction sees it, so that new runs do not make it read the old ones again."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    group = models.ForeignKey(Group, models.CASCADE, related_name="samples", db_index=False)
    is_good = models.BooleanField()  # it passed, or nobody judged it and it ended cleanly
    is_verified = models.BooleanField()
    digest = models.TextField(default="")  # of a tool log, as JSON

    class Meta:
        indexes = [models.Index(fields=["group", "is_good", "is_verified", "run"])]
