from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from foundation.usage import Usage
from ledger.models import Kind, Reservation
from trajectories.models import Workflow


class ModelCall(models.Model):
    """One try at one question, kept for inspection and so that a repeated job never pays twice."""

    class Status(models.TextChoices):
        SENT = "sent", "Waiting for the reply"
        ANSWERED = "answered"
        UNREADABLE = "unreadable"
        CUT_OFF = "cut_off", "Cut off"
        REFUSED = "refused"
        TOO_LONG = "too_long", "Too long"
        RATE_LIMITED = "rate_limited", "Rate limited"
        UNAVAILABLE = "unavailable", "Provider unavailable"
        DENIED = "denied", "Access denied"
        BAD_REQUEST = "bad_request", "Request rejected"
        LOST = "lost", "No reply"

    key = models.CharField(max_length=150)  # names the question
    number = models.PositiveIntegerField()  # among its tries
    kind = models.CharField(max_length=16, choices=Kind)
    title = models.TextField(default="")
    workflow = models.ForeignKey(Workflow, models.PROTECT, null=True, related_name="+")
    reservation = models.ForeignKey(Reservation, models.PROTECT, related_name="+")
    model = models.TextField()
    system = models.TextField()
    prompt = models.TextField()
    status = models.CharField(max_length=14, choices=Status, default=Status.SENT)
    text = models.TextField(default="")
    body = models.TextField(default="")  # the provider's whole response
    problem = models.TextField(default="")
    is_charged = models.BooleanField(default=False)
    sent_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)  # no new try before this; None once the question is closed

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "number"], name="try_made_once")]

    def get_absolute_url(self) -> str:
        return reverse("model_call", args=[self.pk])

    @property
    def purpose(self) -> str:
        """Not the ledger's label for compiling, since a call does not know how its attempt will end."""
        return "Compile" if self.kind == Kind.COMPILE else self.get_kind_display()

    @property
    def cost_nanos(self) -> int:
        return self.reservation.cost_nanos or 0

    @property
    def usage(self) -> Usage | None:
        return None if self.reservation.usage == Usage() else self.reservation.usage

    @property
    def duration(self) -> timedelta | None:
        return self.finished_at - self.sent_at if self.finished_at else None
