from django.db import models

from trajectories.models import Tool, Workflow


class Cohort(models.Model):
    """Traits that some runs of a workflow have, or once had."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    values = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "digest"], name="cohort_formed_once")]


class Sheet(models.Model):
    """A stretch of a workflow's runs as its scorecard last saw them, in the rows of `measures.sheets`."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    number = models.BigIntegerField()  # its runs' ids, divided by RUNS_PER_SHEET
    rows = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="sheet_numbered_once")]


class Basis(models.Model):
    """The marks and classes of tools that a workflow's cohorts rest on."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, primary_key=True, related_name="+")
    tools_digest = models.CharField(max_length=32, default="")


class FailureBudget(models.Model):
    consequence = models.CharField(max_length=20, choices=Tool.Consequence, unique=True)
    tolerated = models.FloatField()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(tolerated__gt=0, tolerated__lte=1), name="tolerated_is_a_share")
        ]
