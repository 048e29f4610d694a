"""An assignment's task key was the task's text, which would outlive the deletion of its run's."""

from django.db import migrations

from trajectories.identity import task_digest


def digest_keys(apps, editor):
    assignments = apps.get_model("trials", "Assignment").objects
    for pk, key in list(assignments.values_list("pk", "task_key")):
        assignments.filter(pk=pk).update(task_key=task_digest("", key))


class Migration(migrations.Migration):
    dependencies = [("trials", "0001_initial")]
    operations = [migrations.RunPython(digest_keys, migrations.RunPython.noop)]
