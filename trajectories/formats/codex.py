"""Codex CLI's rollouts: JSON Lines of `{timestamp, type, payload}`, with a file for each sub-agent."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from trajectories.formats.chat import Transcript, content_text, role_of, set_exit_code
from trajectories.formats.describing import describe_from_steps
from trajectories.formats.reader import Entry, Item, Reader, guarded
from trajectories.formats.responses import ITEM_TYPES, add_item
from trajectories.formats.spool import Spool
from trajectories.formats.threads import root_of, weave
from trajectories.formats.times import read_time
from trajectories.formats.usage import read_usage
from trajectories.formats.values import Json, as_dict, as_list, as_name, as_text, dig, named
from trajectories.records import RunRecord, StepRecord

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_INJECTED = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|permissions|skill|turn_aborted"
    r"|subagent_notification|user_shell_command|recommended_plugins|INSTRUCTIONS)\b)"
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_COPYING_GAP = timedelta(seconds=1)


class _Session(NamedTuple):
    id: str
    parent: str
    meta: Json
    file: str


class CodexReader(Reader):
    format = "codex"

    def __init__(self) -> None:
        self._lines: Spool[int, Json] = Spool()
        self._sessions: list[_Session] = []
        self._open: _Session | None = None

    def recognises(self, value: Json) -> bool:
        return value.get("type") in _LINE_TYPES and isinstance(value.get("payload"), dict)

    def tolerates(self, value: Json) -> bool:
        return "type" in value and "payload" in value and value["type"] not in _LINE_TYPES

    def read(self, entry: Entry) -> Iterator[Item]:
        kind, payload = entry.value["type"], entry.value["payload"]
        if self._open is None or (kind == "session_meta" and not self._belongs(payload)):
            self._start(payload if kind == "session_meta" else {}, entry.file)
        # Other events repeat the response items.
        if kind != "event_msg" or payload.get("type") == "token_count":
            self._lines.add(len(self._sessions) - 1, entry.value)
        yield from ()

    def end_file(self) -> Iterator[Item]:
        self._open = None
        yield from ()

    def finish(self) -> Iterator[Item]:
        parents = {session.id: session.parent for session in self._sessions}
        families: dict[str, list[int]] = {}
        for number, session in enumerate(self._sessions):
            families.setdefault(root_of(session.id, parents) or session.file, []).append(number)
        for numbers in families.values():
            parts = [(self._sessions[number], self._lines.take(number)) for number in numbers]
            yield guarded(partial(_read_run, root_of(parts[0][0].id, parents), parts), parts[0][0].file)

    def _belongs(self, meta: Json) -> bool:
        """A resumed session states itself again, and a fork copies its ancestors' statements."""
        opened = self._open
        return bool(opened and (meta.get("id") == opened.id or opened.parent or opened.meta.get("forked_from_id")))

    def _start(self, meta: Json, file: str) -> None:
        parent = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id") or meta.get("parent_thread_id")
        kept = {key: meta.get(key) for key in ("forked_from_id", "agent_nickname", "cli_version")}
        self._open = _Session(as_name(meta.get("id")), as_name(parent), kept, file)
        self._sessions.append(self._open)


def _read_run(root: str, parts: list[tuple[_Session, list[Json]]]) -> RunRecord:
    warnings: list[str] = []
    threads: dict[str, list[StepRecord]] = {}
    for session, lines in parts:
        name = f"{as_name(session.meta['agent_nickname'])} {session.id[-6:]}".strip() if session.id != root else ""
        steps = _Rollout(name, warnings).read(_without_inherited(lines, session))
        threads[name] = max(steps, threads.get(name, []), key=len)  # of two copies of a file, the later one
    record = RunRecord(
        weave(threads.pop("", []), threads.values()),
        external_id=root,
        id_is_unique=bool(root),
        versions=named(agent=f"codex {as_name(parts[0][0].meta['cli_version'])}"),
        format=CodexReader.format,
        warnings=warnings,
    )
    return describe_from_steps(record)


def _without_inherited(lines: list[Json], session: _Session) -> list[Json]:
    """A fork opens with its parent's history, token counts and all, written in one burst under new times."""
    others = (line for line in lines if line["type"] == "session_meta" and line["payload"].get("id") != session.id)
    if not session.meta["forked_from_id"] and not any(others):
        return lines
    times = [read_time(line.get("timestamp")) for line in lines]
    gaps = (place for place, (a, b) in enumerate(pairwise(times), 1) if not a or not b or b - a >= _COPYING_GAP)
    burst = lines[: next(gaps, len(lines))]
    copied = max((place + 1 for place, line in enumerate(burst) if dig(line, "payload", "info")), default=0)
    settings = [line for line in lines[:copied] if line["type"] == "turn_context"]
    return settings[-1:] + lines[copied:]


class _Rollout:
    """One session's lines as steps. A token count marks a reply, and comes before or after it by version."""

    def __init__(self, thread: str, warnings: list[str]) -> None:
        self.transcript, self.warnings = Transcript(thread), warnings
        self.model = ""
        self.reply: StepRecord | None = None
        self.total: object = None
        self.counted = False

    def read(self, lines: list[Json]) -> list[StepRecord]:
        self.counted = any(line["type"] == "event_msg" and line["payload"].get("info") for line in lines)
        for line in lines:
            self._add(line["type"], line["payload"], read_time(line.get("timestamp")))
        for step in self.transcript.steps:
            if step.kind == "tool":
                _read_exit_code(step)
        return self.transcript.steps

    def _add(self, kind: str, payload: Json, at: datetime | None) -> None:
        if kind == "turn_context":
            self.model = as_name(payload.get("model")) or self.model
        elif kind == "event_msg":
            self._count(as_dict(payload.get("info")), at)
        elif kind == "compacted":
            self.reply = None
            self.transcript.say("system", as_text(payload.get("message")) or "The context was compacted.", at=at)
        elif kind == "response_item" and payload.get("type") in ITEM_TYPES:
            self._add_item(payload, at)

    def _add_item(self, item: Json, at: datetime | None) -> None:
        if self.counted:
            self.transcript.open_reply = self.reply
        blocks = as_list(item.get("content")) or [item.get("content")]
        if role_of(item) == "user" and all(_INJECTED.match(content_text(block)) for block in blocks):
            item = {**item, "role": "system"}
        step = add_item(self.transcript, item, at)
        if step and step.kind == "model":
            self.reply, step.model = step, self.model
        elif step and step.role == "user":
            self.reply = None

    def _count(self, info: Json, at: datetime | None) -> None:
        total = info.get("total_token_usage")
        if not info or (total and total == self.total):  # sent again whenever the rate limits change
            return
        before, self.total = as_dict(self.total), total
        last = info.get("last_token_usage") or {
            key: count - before.get(key, 0) for key, count in as_dict(total).items()
        }
        reply = self.reply
        if reply and not reply.usage:
            self.reply = None
        else:
            reply = self.reply = self.transcript.respond("", at=at)
        reply.model, reply.usage = self.model, read_usage(last, self.warnings, field="last_token_usage")


def _read_exit_code(step: StepRecord) -> None:
    if isinstance(step.result, str):
        header, _, output = step.result.partition("\nOutput:\n")
        if found := _EXIT_CODE.search(header[:500]):
            step.result = output  # the header's chunk id and wall time would make equal results differ
            set_exit_code(step, int(found[1]), output)
    elif isinstance(dig(step.result, "metadata", "exit_code"), int):
        exit_code, step.result = step.result["metadata"]["exit_code"], as_text(step.result.get("output"))
        set_exit_code(step, exit_code, step.result)
