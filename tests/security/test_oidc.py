import json
import time
from urllib.parse import quote

import pytest
from django.test import Client
from joserfc import jwt
from joserfc.jwk import OctKey

from accounts import commands, services
from accounts.models import AuditEntry, User
from accounts.oidc.config import passwords_allowed, read_provider
from accounts.selectors import needs_first_admin
from foundation.refusals import Conflict, Refusal
from tests.builders import ADMIN
from tests.security.provider import Provider, new_key, unpadded

pytestmark = pytest.mark.django_db
BY_GROUP = {"ROLE_CLAIM": "groups", "ROLES": "admin=platform, reviewer=ml, manager=finance", "DEFAULT_ROLE": ""}


@pytest.fixture
def provider(settings):
    """Lets anyone in as a manager, until `provider.configure(...)` says otherwise."""
    provider = Provider()

    def configure(**more):
        settings.OIDC = read_provider(provider.environment(**{"DEFAULT_ROLE": "manager"} | more))

    provider.configure = configure
    configure()
    settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, "accounts.oidc.backend.ProviderBackend"]
    yield provider
    provider.stop()


def sign_in(provider, client=None, next="/ledger/"):
    client = client or Client()
    return client.get(provider.consent(client.get(f"/oidc/start/?next={quote(next)}").url))


def assert_refused(answer, cause, status=403):
    assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    assert "_auth_user_id" not in answer.client.session


def test_a_first_sign_in_makes_a_user_and_returns_to_the_page(provider, client):
    assert sign_in(provider, client).url == "/ledger/"

    user = client.get("/password/").context["user"]
    assert (user.username, user.role, user.has_usable_password()) == ("ada", "manager", False)
    assert client.session.get_expiry_age() <= 12 * 3600
    assert [entry.action for entry in AuditEntry.objects.order_by("pk")] == ["user.created", "user.linked"]


def test_turning_back_from_the_provider_does_not_shorten_a_session_by_password(provider, client):
    services.create_user(username="ida", role="admin", password="long enough", actor=ADMIN)
    client.get("/oidc/start/")
    client.post("/sign-in/", {"username": "ida", "password": "long enough"})
    assert client.session.get_expiry_age() > 24 * 3600


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"iss": "https://other.example"}, "iss"),
        ({"aud": "another client"}, "aud"),
        ({"aud": ["filmroom", "another client"], "azp": "another client"}, "azp"),
        ({"nonce": "replayed"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": int(time.time()) - 3600}, "expired"),
        ({"exp": None}, "exp"),
        ({"sub": None}, "sub"),
    ],
)
def test_a_token_with_a_wrong_claim_is_refused(provider, claims, cause):
    provider.claims |= claims

    answer = sign_in(provider)

    assert_refused(answer, "ID token was not accepted")
    assert cause in answer.context["detail"]
    assert not User.objects.exists()


@pytest.mark.parametrize(
    "sign",
    [
        lambda claims: jwt.encode({"alg": "ES256", "kid": "1"}, claims, new_key()),
        lambda claims: jwt.encode({"alg": "ES256", "kid": "2"}, claims, new_key("2")),
        lambda claims: jwt.encode({"alg": "HS256", "kid": "1"}, claims, OctKey.generate_key(256)),
        lambda claims: ".".join(unpadded(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)) + ".",
        lambda claims: "not a token",
    ],
)
def test_a_token_that_the_providers_key_did_not_sign_is_refused(provider, sign):
    provider.sign = sign
    assert_refused(sign_in(provider), "ID token was not accepted")


def test_claims_outside_a_signed_token_count_for_nothing(provider):
    provider.answers["/token"] = 200, {"access_token": "a", "token_type": "Bearer", "userinfo": provider.claims}
    assert_refused(sign_in(provider), "no ID token")


def test_a_new_key_needs_no_restart(provider):
    sign_in(provider)
    provider.key = new_key("2")
    assert sign_in(provider).url == "/ledger/"


def test_the_way_back_works_once_and_only_in_the_browser_that_left(provider, client):
    back = provider.consent(client.get("/oidc/start/").url)

    assert_refused(Client().get(back), "another browser")
    assert client.get(back).url == "/"
    assert client.get(back).status_code == 403


def test_a_stolen_code_is_useless_with_another_state(provider, client):
    stolen = provider.consent(Client().get("/oidc/start/").url).partition("&")[0]
    own = provider.consent(client.get("/oidc/start/").url).partition("&")[2]
    assert_refused(client.get(f"{stolen}&{own}"), "invalid_grant")


def test_the_providers_refusal_is_shown_but_a_strangers_words_are_not(provider, client):
    back = provider.consent(client.get("/oidc/start/").url) + "&error=access_denied&error_description=Not+assigned"

    assert "Not assigned" not in Client().get(back).text
    assert_refused(client.get(back), "access_denied: Not assigned")


def test_a_wrong_secret_or_issuer_is_named(provider, client):
    provider.configure(CLIENT_SECRET="wrong")
    assert_refused(sign_in(provider), "invalid_client")
    provider.configure(ISSUER=f"{provider.url}/")
    assert_refused(client.get("/oidc/start/"), "must be exactly", 503)


def test_the_secret_goes_in_the_body_where_the_provider_wants_it_there(provider):
    provider.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    assert sign_in(provider).url == "/ledger/"


def test_a_provider_that_is_down_is_named(provider, client):
    back = provider.consent(client.get("/oidc/start/").url)
    provider.stop()

    for address in ("/oidc/start/", back):
        assert_refused(client.get(address), f"{provider.url} cannot be reached", 503)
    assert client.get("/sign-in/").status_code == 200


@pytest.mark.parametrize("path", ["/.well-known/openid-configuration", "/token", "/keys"])
def test_a_provider_that_talks_nonsense_is_no_fault_of_ours(provider, client, path):
    for nonsense in [(502, "Bad gateway"), (200, "<html>"), (200, [1]), (200, {})]:
        provider.answers = {}
        back = provider.consent(client.get("/oidc/start/").url)
        provider.answers = {path: nonsense}
        answer = client.get(back)
        assert (answer.status_code in (403, 503), "provider" in answer.text) == (True, True)


def test_a_name_or_address_takes_over_no_account(provider, client):
    local = services.create_user(username="Ada", role="admin", password="long enough", actor=ADMIN)
    provider.claims |= {"email": "Ada", "email_verified": True}
    sign_in(provider, client)
    provider.claims["preferred_username"] = "renamed"
    sign_in(provider, client)

    assert client.get("/password/").context["user"].username == "ada-2"
    assert (User.objects.count(), local.identities.count()) == (2, 0)


def test_one_subject_at_two_providers_is_two_people(provider):
    sign_in(provider)
    provider.url = provider.url.replace("localhost", "127.0.0.1")
    provider.configure(DEFAULT_ROLE="")
    assert_refused(sign_in(provider), "no role here")


def test_a_stranger_is_refused_until_an_admin_links_them(provider):
    provider.configure(DEFAULT_ROLE="")
    assert_refused(sign_in(provider), "your subject is s-1")
    assert not User.objects.exists()

    commands.link("grace", subject="s-1", role="reviewer")
    client = sign_in(provider).client
    assert client.get("/runs/").context["user"].username == "grace"
    with pytest.raises(Conflict, match="already signs in"):
        commands.link("eve", subject="s-1", role="admin")

    commands.unlink("grace")
    assert client.get("/runs/").url.startswith("/sign-in/")
    assert_refused(sign_in(provider), "no role here")
    assert User.objects.count() == 1


def test_the_role_follows_the_claim_at_each_sign_in(provider):
    provider.configure(**BY_GROUP)
    for groups, role in [(["finance", "platform"], "admin"), ("ml", "reviewer"), (["finance", "admin"], "manager")]:
        provider.claims["groups"] = groups
        sign_in(provider)
        assert User.objects.get().role == role
    assert not needs_first_admin()

    provider.claims["groups"] = ["platform-guests"]
    assert_refused(sign_in(provider), "no role here")


def test_a_nested_claim_is_found_also_at_the_userinfo_endpoint(provider):
    provider.configure(ROLE_CLAIM="realm_access.roles")
    provider.userinfo = {"realm_access": {"roles": ["offline_access", "reviewer"]}}
    sign_in(provider)
    assert User.objects.get().role == "reviewer"

    provider.userinfo["sub"] = "someone else"
    assert_refused(sign_in(provider), "does not match")


def test_a_disabled_user_stays_out(provider, client):
    sign_in(provider, client)
    User.objects.update(is_active=False)

    assert client.get("/").url.startswith("/sign-in/")
    assert_refused(sign_in(provider), "may no longer sign in")


@pytest.mark.parametrize("next", ["https://other.example/", "//other.example", "/\\other.example", "javascript:1"])
def test_the_way_back_stays_on_this_site(provider, next):
    assert sign_in(provider, next=next).url == "/"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"FILMROOM_OIDC_CLIENT_ID": ""}, "needs both"),
        ({"FILMROOM_OIDC_ISSUER": "http://id.example"}, "https://"),
        ({"FILMROOM_OIDC_DEFAULT_ROLE": "boss"}, "no role with 'boss'"),
        ({"FILMROOM_OIDC_ROLES": "admin=x"}, "needs FILMROOM_OIDC_ROLE_CLAIM"),
        ({"FILMROOM_OIDC_ROLES": "admin", "FILMROOM_OIDC_ROLE_CLAIM": "groups"}, "should look like"),
        ({"FILMROOM_OIDC_ISSUER": "", "FILMROOM_OIDC_CLIENT_ID": ""}, "no way to sign in"),
    ],
)
def test_a_wrong_setting_is_named(change, cause):
    sound = {"FILMROOM_OIDC_ISSUER": "https://id.example", "FILMROOM_OIDC_CLIENT_ID": "c", "FILMROOM_PASSWORDS": "off"}
    with pytest.raises(Refusal, match=cause):
        passwords_allowed(sound | change)


@pytest.mark.own_services
def test_in_a_browser_with_passwords_off(provider, new_product, page):
    product = new_product(FILMROOM_PASSWORDS="off", **provider.environment(DEFAULT_ROLE="manager", LABEL="Acme"))
    product.start("--no-worker")
    page.goto(f"{product.url}/ledger/")
    assert page.locator("[name=password]").count() == 0

    page.click("text=Continue with Acme")
    page.click("text=Allow")
    page.wait_for_url(f"{product.url}/ledger/")
    assert "ada · manager" in page.inner_text(".account")

    page.click("text=Sign out")
    page.wait_for_selector("text=Continue with Acme")
    token = page.request.get(f"{product.url}/session/").json()["csrf"]
    form = {"username": "admin", "password": "a long enough password", "csrfmiddlewaretoken": token}
    assert "Passwords are turned off" in page.request.post(f"{product.url}/sign-in/", form=form).text()
