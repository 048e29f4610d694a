from django.db import migrations, models

from reviews.trials.stats.moments import latest_moment
from reviews.trials.stats.ordering import Result


def summarise(apps, editor):
    for trial in apps.get_model("trials", "Trial").objects.exclude(status="running"):
        rows = list(trial.assignments.order_by("pk"))
        places = {row.pk: place for place, row in enumerate(rows)}
        results = [Result(row.got_change, row.value, places.get(row.first_id)) for row in rows]
        trial.summary = {
            "latest": latest_moment(results, paired=trial.design == "paired"),
            "is_simulated": trial.assignments.filter(run__simulated=True).exists(),
        }
        trial.save(update_fields=["summary"])


class Migration(migrations.Migration):
    dependencies = [("trials", "0002_task_digests")]

    operations = [
        migrations.AddField(model_name="trial", name="summary", field=models.JSONField(default=dict)),
        migrations.RunPython(summarise, migrations.RunPython.noop),
    ]
