"""From a provider's claims to one of our users. Only the issuer and the subject say who someone is."""

import itertools
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction

from accounts.audit import audit
from accounts.models import Actor, Identity, Role, User
from accounts.oidc.config import Provider
from accounts.selectors import taken_names
from accounts.services import create_user
from accounts.throttling import folded
from foundation.refusals import Conflict, Forbidden, NotFound, Refusal

SINGLE_SIGN_ON = Actor("single sign-on", Role.ADMIN)
SUBJECT_LENGTH = 255  # the protocol's limit
OFFERED_NAME_LENGTH = 60  # leaves room for a number, also once it is folded


def admit(*, provider: Provider, claims: Mapping[str, Any]) -> User:
    subject, role = _checked_subject(claims["sub"]), provider.role_for(claims)
    known = User.objects.filter(identities__issuer=provider.issuer, identities__subject=subject)
    user = known.first()
    if user and not user.is_active:
        raise Forbidden(f"{user.username} may no longer sign in. Ask an admin.")
    if user and not provider.role_claim:
        return user
    if not role:
        raise Forbidden(f"The provider knows you, but you have no role here. Ask an admin; your subject is {subject}.")
    if user:
        return _follow_role(user, role)
    try:
        return link(
            provider=provider, subject=subject, username=_free_name(claims), new_role=role, actor=SINGLE_SIGN_ON
        )
    except Conflict:
        if user := known.first():  # a first sign-in in two tabs at once
            return user
        raise


@transaction.atomic
def link(*, provider: Provider, subject: str, username: str, new_role: str | None, actor: Actor) -> User:
    """Let `subject` sign in as an existing user, or with `new_role` as a new one who has no password."""
    if new_role:
        user = create_user(username=username, role=new_role, password=None, actor=actor)
    elif found := User.objects.filter(username__iexact=username).first():
        user = found
    else:
        raise NotFound(f"There is no user named {username}. Pass --role to add one.")
    try:
        Identity.objects.create(user=user, issuer=provider.issuer, subject=_checked_subject(subject))
    except IntegrityError as error:
        raise Conflict(f"The subject {subject} already signs in as a user.") from error
    audit(actor, "user.linked", user.username, issuer=provider.issuer, provider_subject=subject)
    return user


@transaction.atomic
def unlink(*, user: User, actor: Actor) -> None:
    if not user.identities.all().delete()[0]:
        raise NotFound(f"{user.username} does not sign in through a provider.")
    if not user.has_usable_password():
        user.set_unusable_password()  # a new random value, which ends the user's sessions
        user.save(update_fields=["password"])
    audit(actor, "user.unlinked", user.username)


@transaction.atomic
def _follow_role(user: User, role: str) -> User:
    if user.role != role:
        audit(SINGLE_SIGN_ON, "user.changed", user.username, role=role, was=user.role)
        user.role = role
        user.save(update_fields=["role"])
    return user


def _checked_subject(subject: object) -> str:
    if not isinstance(subject, str) or not 0 < len(subject) <= SUBJECT_LENGTH or not subject.isprintable():
        raise Refusal(f"A subject needs 1 to {SUBJECT_LENGTH} printable characters.")
    return subject


def _free_name(claims: Mapping[str, Any]) -> str:
    """People often choose their own name at a provider, so a name that is taken here gets a number."""
    offered = (claims.get(claim) for claim in ("preferred_username", "email", "name", "sub"))
    names = (User.normalize_username(name).strip() for name in offered if isinstance(name, str))
    wanted = next((name for name in names if name and name.isprintable()), "user")[:OFFERED_NAME_LENGTH].strip()
    candidates = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    taken = taken_names()
    return next(name for name in candidates if folded(name) not in taken)
