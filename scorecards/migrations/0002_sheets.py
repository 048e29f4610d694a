"""A row per scored run becomes a packed sheet, and the playbook version moves from the cohort to the run."""

import json
import math
import struct
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from hashlib import blake2b

import django.db.models.deletion
from django.db import migrations, models

from trajectories.identity import task_digest

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def pack(apps, editor):
    Cohort, ScoredRun, Sheet = (apps.get_model("scorecards", name) for name in ("Cohort", "ScoredRun", "Sheet"))
    kept, fates = {}, {}
    for cohort in Cohort.objects.order_by("pk"):
        playbook = cohort.values.pop("playbook")
        heir = kept.setdefault((cohort.workflow_id, json.dumps(cohort.values, sort_keys=True)), cohort)
        fates[cohort.pk] = heir.pk, int(playbook or -1)
    sheets = defaultdict(bytearray)
    columns = ("workflow_id", "run_id", "cohort_id", "cost_nanos", "run__occurred_at", "run__task_id", "run__task_key")
    for workflow_id, run_id, cohort_id, cost, at, *task in ScoredRun.objects.order_by("run_id").values_list(*columns):
        name = blake2b((task_digest(*task) or f"run {run_id}").encode(errors="replace"), digest_size=8).digest()
        sheets[workflow_id, run_id // 2048] += struct.pack(
            "<qqiqqd",
            run_id,
            int.from_bytes(name, signed=True),
            *fates[cohort_id],
            (at - EPOCH) // timedelta(microseconds=1),
            math.nan if cost is None else cost,
        )
    for (workflow_id, number), rows in sheets.items():
        Sheet.objects.create(workflow_id=workflow_id, number=number, rows=bytes(rows))
    if editor.connection.vendor == "postgresql":
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # a table with checks pending cannot be altered
    editor.execute("DELETE FROM scorecards_scoredrun")
    with editor.connection.cursor() as cursor:
        merged = [[pk] for pk, (heir, _) in fates.items() if heir != pk]
        cursor.executemany("DELETE FROM scorecards_cohort WHERE id = %s", merged)
    Cohort.objects.bulk_update(kept.values(), ["values"], batch_size=200)


def store_uncompressed(apps, editor):
    if editor.connection.vendor == "postgresql":
        editor.execute('ALTER TABLE scorecards_sheet ALTER COLUMN "rows" SET STORAGE EXTERNAL')


class Migration(migrations.Migration):
    dependencies = [("scorecards", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Sheet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField()),
                ("rows", models.BinaryField()),
                (
                    "workflow",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="trajectories.workflow",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("workflow", "number"), name="sheet_numbered_once")]
            },
        ),
        migrations.RunPython(store_uncompressed),
        migrations.RunPython(pack),
        migrations.DeleteModel("ScoredRun"),
        migrations.RemoveField("Cohort", "runs"),
        migrations.RemoveField("Cohort", "first_at"),
        migrations.RemoveField("Cohort", "last_at"),
        migrations.RemoveField("TaskSummary", "trials"),
        migrations.RemoveField("TaskSummary", "conditions"),
        migrations.RenameModel("TaskSummary", "Basis"),
    ]
