"""`filmroom demo`: the whole product, filled by a simulated agent."""

import logging
import time
from pathlib import Path

from django.conf import settings
from django.db import connection
from filelock import FileLock

from filmroom import server
from filmroom.commands import HostOption, PortOption
from filmroom.demo.chapters import Chapter
from filmroom.demo.shifts import Shifts
from filmroom.demo.stage import WORKFLOWS, Demo
from filmroom.demo.state import State, open_state
from foundation.features import extensions
from trajectories.selectors import totals, workflows

log = logging.getLogger(__name__)
FILLED = "The demo is filled. Start at the review queue: the agent follows what you approve."


def demo(host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Start Filmroom, and fill it once with the runs of a simulated agent."""
    server.serve(host=host, port=port, on_ready=_present)


def _present(url: str) -> None:
    folder = Path(settings.FILMROOM_HOME) / "demo"
    folder.mkdir(mode=0o700, exist_ok=True)
    with FileLock(folder / "filling.lock"):
        state = open_state(folder)
        if not state.keys_hold():
            _say(f"{_welcome(url, state)}The demo's keys have been revoked, so its agent rests.")
            return
        if not state.played and (taken := _names_in_use()):
            advice = "Set FILMROOM_HOME to another folder to see the demo."
            _say(f"{_way_in(url, state)}\nNothing is filled, since you have a workflow named {taken[0]}. {advice}")
            return
        chapters: list[Chapter] = sorted(extensions("demo"), key=lambda chapter: chapter.order)
        if unplayed := [chapter for chapter in chapters if chapter.title not in state.played]:
            _say(_welcome(url, state))
            _fill(url, state, folder, unplayed)
    shifts = Shifts(_stage(url, state, folder, seed=str(time.time())))
    _say(f"\n{FILLED}\n{_way_in(url, state)}" if unplayed else _welcome(url, state))
    connection.close()
    shifts.keep_watch()


def _names_in_use() -> list[str]:
    """The demo's workflows that hold someone's own data, whose playbooks and settings it must not touch."""
    found = {each.slug: totals(each) for each in workflows().filter(slug__in=WORKFLOWS)}
    return [slug for slug, total in found.items() if not total.runs or total.simulated_runs < total.runs]


def _fill(url: str, state: State, folder: Path, unplayed: list[Chapter]) -> None:
    for number, chapter in enumerate(unplayed, 1):
        _say(f"  Filling {number} of {len(unplayed)}: {chapter.title}")
        stage = _stage(url, state, folder, seed=str(chapter.order))
        try:
            chapter.play(stage)
            stage.settle()
        except Exception:
            # A visitor may have decided a proposal before the script did. The other chapters still stand.
            log.exception("the demo's chapter %r stopped early", chapter.title)
        state.played.append(chapter.title)
        state.save(folder)


def _stage(url: str, state: State, folder: Path, *, seed: str) -> Demo:
    return Demo(url, agent_key=state.agent_key, admin_key=state.admin_key, folder=folder, seed=seed)


def _welcome(url: str, state: State) -> str:
    return (
        f"{_way_in(url, state)}\n"
        f"The demo's runs come from a simulated agent in a sandbox. Data is kept in {settings.FILMROOM_HOME}.\n"
        "Stop with Ctrl+C.\n"
    )


def _way_in(url: str, state: State) -> str:
    password = (
        state.password
        if state.password_holds()
        else f"(changed; reset it with 'filmroom user password {state.username}')"
    )
    return f"Filmroom is at {settings.PUBLIC_URL or url}\n  Username: {state.username}\n  Password: {password}"


def _say(text: str) -> None:
    print(text, flush=True)
