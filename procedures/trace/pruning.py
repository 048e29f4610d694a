"""Taking a step out of a procedure, and putting a dropped one in."""

from collections.abc import Sequence

from filmroom_client.states import Move, can_run, outside_needs
from foundation.refusals import Refusal
from procedures.trace.procedure import Binding, Condition, Procedure, Step


def step_named(procedure: Procedure, step_id: str) -> Step:
    if (step := next((each for each in procedure.steps if each.id == step_id), None)) is None:
        raise Refusal(f"This version has no step “{step_id}”.")
    return step


def prune(procedure: Procedure, step_id: str) -> Procedure:
    pruned = step_named(procedure, step_id)
    if len(procedure.steps) == 1 or (procedure.origin != "signals" and pruned is procedure.steps[-1]):
        raise Refusal(f"“{pruned.action}” is what the procedure is for. Reject or retire the procedure instead.")
    steps = [_without(step, pruned) for step in procedure.steps if step is not pruned]
    position = procedure.steps.index(pruned)
    dropped = pruned.model_copy(update={"after": (procedure.steps[position - 1].id,) if position else ()})
    users = {parameter: tuple(i for i in parameter.used_by if i != step_id) for parameter in procedure.parameters}
    changes = {
        "dropped": (dropped, *procedure.dropped),
        "parameters": tuple(each.model_copy(update={"used_by": ids}) for each, ids in users.items() if ids),
        "success": tuple(c for c in procedure.success if c not in pruned.effects or any(c in s.effects for s in steps)),
    }
    return _with_steps(procedure.model_copy(update=changes), steps)


def _without(step: Step, pruned: Step) -> Step:
    """`step` as it must be once an earlier one is gone."""
    if pruned.id not in step.after and not any(s.tool == pruned.id for b in step.bindings for s in b.sources):
        return step
    produced = {(effect.kind, effect.subject, effect.value) for effect in pruned.effects}
    lost = [need for need in step.requires if (need.kind, need.subject, need.value) in produced]
    if firm := next((need for need in lost if need.kind == "fact" and not need.precaution), None):
        raise Refusal(
            f"“{step.action}” needs that {firm.text}, which “{pruned.action}” brings about. "
            "Remove that prerequisite first, if you know it to be needless."
        )
    return step.model_copy(
        update={
            "after": tuple(earlier for earlier in step.after if earlier != pruned.id),
            "requires": tuple(need for need in step.requires if need not in lost),
            "bindings": tuple(_unbound(binding, pruned.id) for binding in step.bindings),
        }
    )


def _unbound(binding: Binding, tool: str) -> Binding:
    sources = tuple(source for source in binding.sources if source.tool != tool)
    is_orphaned = binding.sources and not sources and binding.otherwise == "nothing"
    return binding.model_copy(update={"sources": sources, "otherwise": "agent" if is_orphaned else binding.otherwise})


def restore(procedure: Procedure, step_id: str) -> Procedure:
    if (dropped := next((step for step in procedure.dropped if step.id == step_id), None)) is None:
        raise Refusal(f"This version has no dropped step “{step_id}”.")
    ids = [step.id for step in procedure.steps]
    if step_id in ids:
        raise Refusal(f"“{dropped.action}” is a step already.")
    wanted = min(max((ids.index(i) + 1 for i in dropped.after if i in ids), default=0), len(ids) - 1)
    position = _where_it_can_run(procedure, dropped, wanted) if procedure.origin == "facts" else wanted
    # A walker skips steps that nothing needs, unless they are anchors.
    own = {"after": tuple(ids[position - 1 : position]) if position else (), "anchor": procedure.origin == "facts"}
    steps = list(procedure.steps)
    steps.insert(position, dropped.model_copy(update=own | {"note": "Restored by a reviewer."}))
    if procedure.origin == "dataflow":
        asked = Condition(kind="call", text=f"{step_id} has answered", subject=step_id, value=True, status="reviewer")
        goal = steps.pop()
        steps.append(goal.model_copy(update={"after": (*goal.after, step_id), "requires": (*goal.requires, asked)}))
    others = tuple(step for step in procedure.dropped if step is not dropped)
    return _with_steps(procedure.model_copy(update={"dropped": others}), steps)


def _where_it_can_run(procedure: Procedure, dropped: Step, wanted: int) -> int:
    moves, extra = [move_of(step) for step in procedure.steps], move_of(dropped)
    for position in sorted(range(len(moves)), key=lambda each: abs(each - wanted)):
        if can_run([*moves[:position], extra, *moves[position:]], procedure.initial, procedure.limits):
            return position
    raise Refusal(f"“{dropped.action}” fits nowhere: what it needs never holds, or it undoes what later steps need.")


def move_of(step: Step) -> Move:
    return Move(
        step.action,
        requires={need.subject: need.value for need in step.requires if need.kind == "fact"},
        effects={effect.subject: effect.value for effect in step.effects if effect.kind == "fact"},
        rewarded=any(effect.kind == "reward" for effect in step.effects),
    )


def _with_steps(procedure: Procedure, steps: Sequence[Step]) -> Procedure:
    needed = outside_needs([move_of(step) for step in steps])
    entry = tuple(c for c in procedure.entry if c.kind != "fact" or c.subject in needed)
    evidence = procedure.evidence.model_copy(update={"replay": "none"})
    return procedure.model_copy(update={"steps": tuple(steps), "entry": entry, "evidence": evidence})
