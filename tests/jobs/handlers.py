"""Handlers whose effect is a row in the audit log, so that tests can count effects."""

import time

from django.conf import settings

from accounts.audit import audit
from accounts.models import SYSTEM

script = []


def scripted(job):
    if script:
        script.pop(0)(job)
    with job.commit():
        audit(SYSTEM, "test.effect", str(job.subject_id))


def endless(job):
    """Unless a file named `go` appears in the data folder."""
    while not (settings.FILMROOM_HOME / "go").exists():
        time.sleep(0.05)
