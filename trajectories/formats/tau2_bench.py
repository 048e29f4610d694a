"""tau2-bench results: `{info, tasks, simulations}`, a bare list of simulations, or a file for each."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from foundation.usage import Usage
from trajectories.formats.chat import Transcript, role_of
from trajectories.formats.describing import first_user_text, set_reward, set_trial
from trajectories.formats.reader import Entry, Item, Reader, Unreadable, guarded
from trajectories.formats.spool import Spool
from trajectories.formats.times import read_time
from trajectories.formats.usage import read_cost, read_usage
from trajectories.formats.values import Json, as_dict, as_list, as_name, as_text, dicts_in, dig, named, present, shown
from trajectories.records import RunRecord, StepRecord

GREETING = "Hi! How can I help you today?"


class Tau2BenchReader(Reader):
    format = "tau2-bench"
    bulk_keys = ("simulations",)

    def __init__(self) -> None:
        self._settings: dict[PurePosixPath, Json] = {}  # by folder, for simulations in files of their own
        self._loose: Spool[str, Entry] = Spool()

    def recognises(self, value: Json) -> bool:
        if isinstance(value.get("simulations"), list) or "simulation_index" in value:
            return True
        if "tasks" in value and "agent_info" in as_dict(value.get("info")):
            return True
        return "messages" in value and ("reward_info" in value or "termination_reason" in value)

    def read(self, entry: Entry) -> Iterator[Item]:
        if "messages" in entry.value and "simulations" not in entry.value:
            self._loose.add(entry.file, entry)
            return
        simulations = as_list(entry.value.get("simulations"))
        if not simulations:
            self._settings[PurePosixPath(entry.file).parent] = entry.value
        for number, simulation in enumerate(simulations, 1):
            where = f"{entry.where}, simulation {number}" if len(simulations) > 1 else entry.where
            yield guarded(partial(_read_run, simulation, entry.value), where)

    def finish(self) -> Iterator[Item]:
        for file, entry in self._loose.drain_parts():
            folders = PurePosixPath(file).parents
            settings = next((self._settings[folder] for folder in folders if folder in self._settings), {})
            yield guarded(partial(_read_run, entry.value, settings), entry.where)


def _read_run(simulation: object, results: Json) -> RunRecord:
    if not isinstance(simulation, dict):
        raise Unreadable(f"A simulation must be a JSON object, but this is {shown(simulation)}.")
    # Settings hold keys and tasks hold the answers, so only named fields are taken from either.
    info, task = as_dict(results.get("info")), _task_of(simulation, results)
    domain = as_name(dig(info, "environment_info", "domain_name") or simulation.get("domain"))
    record = RunRecord(
        [],
        external_id=as_name(simulation.get("id")),
        workflow=domain,
        started_at=read_time(simulation.get("start_time")),
        ended_at=read_time(simulation.get("end_time")),
        model=as_name(dig(info, "agent_info", "llm")),
        versions=named(agent=dig(info, "agent_info", "implementation"), harness="tau2-bench", environment=domain),
        format=Tau2BenchReader.format,
        extras=present(exit_status=as_name(simulation.get("termination_reason"))),
    )
    policy = simulation.get("policy") or dig(info, "environment_info", "policy")
    record.steps = _read_steps(_messages_of(simulation), task, as_text(policy), record)
    record.task_text = _brief(task) or first_user_text(record.steps)
    if not any(step.reported_cost_nanos for step in record.steps if step.kind == "model"):
        record.reported_cost_nanos = read_cost(
            simulation.get("agent_cost") or None, record.warnings, field="agent_cost"
        )
    set_trial(record, simulation.get("task_id", task.get("id")), simulation.get("trial"))
    set_reward(record, dig(simulation, "reward_info", "reward"))
    return record


def _task_of(simulation: Json, results: Json) -> Json:
    wanted = as_name(simulation.get("task_id"))
    listed = (task for task in dicts_in(results.get("tasks")) if wanted and as_name(task.get("id")) == wanted)
    return next(listed, as_dict(simulation.get("task")))


def _brief(task: Json) -> str:
    instructions = dig(task, "user_scenario", "instructions")
    if isinstance(instructions, dict):
        parts = (
            instructions.get(key) for key in ("reason_for_call", "known_info", "unknown_info", "task_instructions")
        )
        return "\n\n".join(as_text(part).strip() for part in parts if part)
    return as_text(instructions or task.get("ticket"))


def _messages_of(simulation: Json) -> list[Json]:
    if not isinstance(simulation.get("messages"), list):
        raise Unreadable(f'"messages" must be a list, but it is {shown(simulation.get("messages"))}.')
    messages = dicts_in(simulation["messages"])
    return [inner for message in messages for inner in dicts_in(message.get("tool_messages")) or [message]]


def _read_steps(messages: list[Json], task: Json, policy: str, record: RunRecord) -> list[StepRecord]:
    transcript = Transcript()
    roles = set(map(role_of, messages))
    if policy and "system" not in roles:
        transcript.say("system", policy)
    if task.get("ticket") and "user" not in roles:  # with no user to talk to, the agent is handed the ticket
        transcript.say("user", as_text(task["ticket"]))
    seeded = len(as_list(dig(task, "initial_state", "message_history")))
    for place, message in enumerate(messages):
        step = transcript.add(message, at=read_time(message.get("timestamp")))
        if step is None:
            continue
        scripted = place < seeded or (place == 0 and step.text.strip() == GREETING and not message.get("usage"))
        if scripted and step.kind == "model":
            step.kind, step.role = "message", "assistant"
        elif not scripted:
            step.model = (record.model or as_name(dig(message, "raw_data", "model"))) if step.kind == "model" else ""
            step.usage = _usage(message, f"messages[{place}]", record.warnings)
            step.reported_cost_nanos = read_cost(message.get("cost"), record.warnings, field=f"messages[{place}].cost")
    return transcript.steps


def _usage(message: Json, path: str, warnings: list[str]) -> Usage | None:
    """Only the provider's own reply, where it was kept, tells cached input apart."""
    detailed = read_usage(dig(message, "raw_data", "usage"), warnings, field=f"{path}.raw_data.usage")
    return detailed or read_usage(message.get("usage"), warnings, field=f"{path}.usage")
