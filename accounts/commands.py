import sys
from typing import Annotated

import typer
from django.conf import settings

from accounts import services
from accounts.models import COMMAND_LINE, ApiKey
from accounts.oidc import services as identities
from accounts.selectors import named_user
from foundation.commands import JsonOption, note, report
from foundation.refusals import NotFound, Refusal
from foundation.text import decode

users = typer.Typer()
keys = typer.Typer()

RoleOption = Annotated[str, typer.Option("--role", metavar="ROLE", help="agent, manager, reviewer or admin.")]
StdinOption = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@users.command("create")
def create_user(name: str, role: RoleOption, from_stdin: StdinOption = False, as_json: JsonOption = False) -> None:
    """Add someone who can sign in."""
    user = services.create_user(username=name, role=role, password=_read_password(from_stdin), actor=COMMAND_LINE)
    report({"name": user.username, "role": user.role}, f"Added {user.username} as {user.role}.", as_json=as_json)


@users.command("password")
def reset_password(name: str, from_stdin: StdinOption = False, as_json: JsonOption = False) -> None:
    """Set a user's password."""
    user = named_user(name)
    services.change_password(user=user, password=_read_password(from_stdin), actor=COMMAND_LINE)
    report({"name": user.username}, f"Changed the password of {user.username}.", as_json=as_json)


@users.command("unlock")
def unlock(name: str, as_json: JsonOption = False) -> None:
    """Forget a user's failed attempts to sign in."""
    user = named_user(name)
    services.unlock(user=user, actor=COMMAND_LINE)
    report({"name": user.username}, f"Unlocked {user.username}.", as_json=as_json)


@users.command("link")
def link(
    name: str,
    subject: Annotated[str, typer.Option(help="The person's `sub` claim, which a refused sign-in shows.")],
    role: Annotated[str | None, typer.Option("--role", metavar="ROLE", help="Add a new user with this role.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Let someone at the OpenID provider sign in as this user."""
    if settings.OIDC is None:
        raise Refusal("There is no provider. Set FILMROOM_OIDC_ISSUER and FILMROOM_OIDC_CLIENT_ID as for the server.")
    user = identities.link(provider=settings.OIDC, subject=subject, username=name, new_role=role, actor=COMMAND_LINE)
    report({"name": user.username, "role": user.role}, f"{subject} now signs in as {user.username}.", as_json=as_json)


@users.command("unlink")
def unlink(name: str, as_json: JsonOption = False) -> None:
    """Undo a user's link to the OpenID provider."""
    user = named_user(name)
    identities.unlink(user=user, actor=COMMAND_LINE)
    report({"name": user.username}, f"Unlinked {user.username}.", as_json=as_json)


@keys.command("create")
def create_key(name: str, role: RoleOption, as_json: JsonOption = False) -> None:
    """Make an API key. It is shown once."""
    key, secret = services.create_key(name=name, role=role, actor=COMMAND_LINE)
    note(f"Made the {key.role} key {key.name}. Copy it now: it is not shown again.")
    report({"key": secret, "name": key.name, "role": key.role}, secret, as_json=as_json)


@keys.command("revoke")
def revoke_key(name: str, as_json: JsonOption = False) -> None:
    """Revoke every key with this name."""
    named = list(ApiKey.objects.filter(name=name, revoked_at=None))
    if not named:
        raise NotFound(f"There is no active key named {name}.")
    for key in named:
        services.revoke_key(key=key, actor=COMMAND_LINE)
    report({"revoked": len(named)}, f"Revoked {name}.", as_json=as_json)


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        # As any file: a password with a byte order mark in it could never be typed.
        return decode(sys.stdin.buffer.readline()).rstrip("\n")
    if not sys.stdin.isatty():
        raise Refusal("There is no terminal to ask for a password. Pipe it in with --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
