from dataclasses import dataclass
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from foundation.append_only import AppendOnly


class Role(models.TextChoices):
    """From least to most: each role may do all that the ones before it may."""

    AGENT = "agent"
    MANAGER = "manager"
    REVIEWER = "reviewer"
    ADMIN = "admin"


_RANK = {role: rank for rank, role in enumerate(Role.values)}


@dataclass(frozen=True)
class Actor:
    """Whoever does something: a user, a key, the command line or the product itself."""

    name: str
    role: str
    key_id: int | None = None

    def can(self, least_role: str) -> bool:
        return _RANK[self.role] >= _RANK[least_role]


COMMAND_LINE = Actor("command line", Role.ADMIN)
SYSTEM = Actor("Filmroom", Role.ADMIN)


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True)
    role = models.CharField(max_length=10, choices=Role)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = "username"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_unique_in_any_case")]

    @property
    def actor(self) -> Actor:
        return Actor(self.username, self.role)


class Identity(models.Model):
    """Who a user is at an OpenID provider."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_has_one_user")]


class ApiKey(models.Model):
    name = models.CharField(max_length=100)
    role = models.CharField(max_length=10, choices=Role)
    digest = models.CharField(max_length=64, unique=True)  # SHA-256; the key itself is never stored
    hint = models.CharField(max_length=12)  # its first characters, to tell keys apart
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    @property
    def actor(self) -> Actor:
        return Actor(f"key {self.name}", self.role, key_id=self.pk)


class AuditEntry(AppendOnly):
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=60, db_index=True)
    subject = models.TextField()
    details = models.JSONField(default=dict)
