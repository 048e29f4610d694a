"""Leaving for the provider, and coming back."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.oidc import services
from accounts.oidc.config import Provider
from foundation.errors import local_url
from foundation.refusals import NotFound

# The provider is asked only at sign-in, so this is how long someone whom it has dropped can stay.
SESSION_LENGTH = timedelta(hours=12)


@never_cache
@require_GET  # reached by a link: the policy's form-action would stop a form at the redirect
def start(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    from accounts.oidc import protocol

    path = reverse("oidc_callback")
    callback = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    destination = local_url(request, request.GET.get("next")) or reverse("overview")
    address = protocol.begin(request, provider, callback=callback, destination=destination)
    if not request.user.is_authenticated:
        request.session.set_expiry(timedelta(hours=1))
    request.session.clear_expired()  # anyone can start a session here
    return HttpResponseRedirect(address)


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    from accounts.oidc import protocol

    claims, destination = protocol.finish(request, provider)
    login(request, services.admit(provider=provider, claims=claims), "accounts.oidc.backend.ProviderBackend")
    request.session.set_expiry(SESSION_LENGTH)
    return HttpResponseRedirect(destination)


def _provider() -> Provider:
    provider: Provider | None = settings.OIDC
    if provider is None:
        raise NotFound("Single sign-on is not set up here.")
    return provider
