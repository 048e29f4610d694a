from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest


class ProviderBackend(ModelBackend):
    """Loads the users of sessions that began at the provider. It accepts no password."""

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> None:
        return None
