"""The authorization code flow, by Authlib. Imported at the first sign-in through a provider."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.django_client import OAuth
from django.http import HttpRequest
from joserfc.errors import JoseError

from accounts.oidc.config import Provider
from foundation.refusals import Forbidden, Unavailable

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 10
CLOCK_SKEW_SECONDS = 60


def begin(request: HttpRequest, provider: Provider, *, callback: str, destination: str) -> str:
    """Keeps the state, nonce and PKCE verifier in the session, and returns where to send the browser."""
    with _explained(provider):
        client = _client(provider)
        attempt = client.create_authorization_url(callback)
    client.save_authorize_data(request, redirect_uri=callback, destination=destination, **attempt)
    return str(attempt["url"])


def finish(request: HttpRequest, provider: Provider) -> tuple[dict[str, Any], str]:
    """The verified claims of whoever has come back, and the page that they wanted."""
    client = _client(provider)
    # Before anything else: without the state, even the error in the address may be a stranger's words.
    attempt = client.framework.get_state_data(request.session, request.GET.get("state"))
    if attempt is None:
        raise Forbidden("This sign-in has expired, or began in another browser. Start again.")
    with _explained(provider):
        client.client_kwargs["token_endpoint_auth_method"] = _way_to_authenticate(client)
        token = client.authorize_access_token(request, leeway=CLOCK_SKEW_SECONDS)
        # Authlib puts the verified claims under "userinfo". With no ID token, that holds whatever the provider sent.
        if "id_token" not in token:
            raise Forbidden("The provider sent no ID token. Is this client allowed the openid scope?")
        return _all_claims(client, provider, token), attempt["destination"]


def _client(provider: Provider) -> Any:
    # A new one each time reads the provider's keys afresh, so their rotation needs no restart.
    return OAuth().register(
        "provider",
        issuer=provider.issuer,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_id=provider.client_id,
        client_secret=provider.client_secret or None,
        client_kwargs={"scope": provider.scopes, "code_challenge_method": "S256", "default_timeout": TIMEOUT_SECONDS},
    )


def _way_to_authenticate(client: Any) -> str:
    if not client.client_secret:
        return "none"
    offered = client.load_server_metadata().get("token_endpoint_auth_methods_supported") or []
    only_in_body = "client_secret_post" in offered and "client_secret_basic" not in offered
    return "client_secret_post" if only_in_body else "client_secret_basic"


def _all_claims(client: Any, provider: Provider, token: Any) -> dict[str, Any]:
    """Some providers keep the ID token small, and give names and groups at their UserInfo endpoint only."""
    claims = dict(token["userinfo"])
    lacks_roles = provider.role_claim and provider.role_values(claims) is None
    lacks_name = not (claims.get("preferred_username") or claims.get("email"))
    if (lacks_roles or lacks_name) and client.server_metadata.get("userinfo_endpoint"):
        return dict(client.userinfo(token=token)) | claims
    return claims


@contextmanager
def _explained(provider: Provider) -> Iterator[None]:
    try:
        yield
    except MismatchingIssuerError as error:
        cause = str(error.description).partition(". If")[0]  # the rest is advice for programmers
        raise Unavailable(f"FILMROOM_OIDC_ISSUER must be exactly what the provider calls itself. {cause}.") from error
    except (InvalidIDTokenError, JoseError) as error:
        raise Forbidden(f"The provider's ID token was not accepted ({_cause(error)}).") from error
    except AuthlibBaseError as error:
        raise Forbidden(f"The provider refused the sign-in ({_cause(error)}).") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        log.warning("the OpenID provider cannot be reached: %s", error)
        raise Unavailable(f"The provider at {provider.issuer} cannot be reached. Try again shortly.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        # Authlib takes the shape of every answer for granted, so a page of HTML or a JSON list fails in any of these.
        log.warning("the OpenID provider's answer cannot be used: %s", error)
        raise Unavailable(f"The provider at {provider.issuer} did not answer as an OpenID provider does.") from error


def _cause(error: AuthlibBaseError | JoseError) -> str:
    return ": ".join(str(part) for part in (error.error, error.description) if part)[:300]
