"""The dependency graph, laid out with a row for each step and arcs beside them, so that no edge crosses a step."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from foundation.wording import clipped
from procedures.trace.procedure import Step

BOX_WIDTH, BOX_HEIGHT, ROW = 250, 26, 42
LANE, MAX_LANES = 11, 7
LABEL_LENGTH = 34


class Node(NamedTuple):
    step: Step
    number: int
    label: str
    top: int


class Edge(NamedTuple):
    path: str  # for SVG
    text: str


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    height: int
    width: int = BOX_WIDTH + LANE * (MAX_LANES + 2)


def lay_out(steps: Sequence[Step]) -> Graph:
    nodes = [Node(s, n + 1, clipped(f"{n + 1} {s.action}", LABEL_LENGTH), 1 + n * ROW) for n, s in enumerate(steps)]
    arcs: list[tuple[int, int, int]] = []
    edges = []
    for start, end in sorted(_links(steps), key=lambda link: link[1] - link[0]):
        if end == start + 1:
            path = f"M{BOX_WIDTH // 2} {nodes[start].top + BOX_HEIGHT}V{nodes[end].top - 1}"
        else:
            taken = {lane for first, last, lane in arcs if first < end and start < last}
            arcs.append((start, end, next((n for n in range(MAX_LANES) if n not in taken), MAX_LANES - 1)))
            path = _arc(nodes[start].top + BOX_HEIGHT - 8, nodes[end].top + 8, arcs[-1][2])
        edges.append(Edge(path, f"{steps[end].action} needs {steps[start].action}"))
    return Graph(nodes, edges, ROW * (len(steps) - 1) + BOX_HEIGHT + 2)


def _links(steps: Sequence[Step]) -> Iterator[tuple[int, int]]:
    """(earlier, later). Where there are many, those that other links imply are left out."""
    position = {step.id: number for number, step in enumerate(steps)}
    ancestors: dict[str, set[str]] = {}
    is_crowded = sum(len(step.after) for step in steps) > 15
    for step in steps:
        implied = {far for near in step.after for far in ancestors[near]}
        ancestors[step.id] = implied | set(step.after)
        yield from ((position[i], position[step.id]) for i in step.after if not (is_crowded and i in implied))


def _arc(start: int, end: int, lane: int) -> str:
    turn = BOX_WIDTH + LANE * (lane + 1)
    return f"M{BOX_WIDTH + 1} {start}H{turn}q6 0 6 6V{end - 6}q0 6 -6 6H{BOX_WIDTH + 2}"
