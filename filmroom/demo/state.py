"""What the demo remembers between starts, in FILMROOM_HOME: its sign-in, its keys and the chapters it has played."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from accounts import services
from accounts.models import Role, User
from accounts.selectors import find_key
from filmroom.demo.stage import Demo
from filmroom_client.disk import write_whole

FILE_NAME = "state.json"


@dataclass
class State:
    username: str = ""
    password: str = ""
    agent_key: str = ""
    admin_key: str = ""
    played: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        write_whole(folder / FILE_NAME, json.dumps(asdict(self), indent=1).encode())

    def password_holds(self) -> bool:
        return User.objects.get(username=self.username).check_password(self.password)

    def keys_hold(self) -> bool:
        return bool(find_key(self.agent_key) and find_key(self.admin_key))


def open_state(folder: Path) -> State:
    state = _read(folder)
    if not User.objects.filter(username=state.username).exists():  # the first start, or another database
        state = _create()
        state.save(folder)
    return state


def _read(folder: Path) -> State:
    try:
        return State(**json.loads((folder / FILE_NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        return State()


def _create() -> State:
    # Never a fixed password: `--host` may open the demo to a network.
    password = "-".join(secrets.token_hex(2) for _ in range(4))
    is_taken = User.objects.filter(username__iexact="demo").exists()
    username = f"demo-{secrets.token_hex(2)}" if is_taken else "demo"
    services.create_user(username=username, role=Role.ADMIN, password=password, actor=Demo.actor)
    _, agent_key = services.create_key(name="simulated-agent", role=Role.AGENT, actor=Demo.actor)
    _, admin_key = services.create_key(name=Demo.actor.name, role=Role.ADMIN, actor=Demo.actor)
    return State(username, password, agent_key, admin_key)
