"""The figures as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median

MOST_MS, MOST_GROWTH = 200, 2
Figures = Mapping[str, float]


def filling(sizes: Sequence[int], small: Figures, large: Figures) -> str:
    runs = (sizes[0], sizes[1] - sizes[0])
    rows = (
        [name, *(f"{1000 * each.get(name, 0) / count:.2f}" for each, count in zip((small, large), runs, strict=True))]
        for name in sorted(large, key=lambda name: -large[name])
    )
    return _table(["Milliseconds a run, while filling", *(f"to {size:,}" for size in sizes)], rows)


def pages(sizes: Sequence[int], small: Figures, large: Figures) -> str:
    missed = [name for name in large if large[name] >= MOST_MS or large[name] > MOST_GROWTH * small[name]]
    rows = (
        [f"`{name}`", f"{small[name]:.0f}", f"{ms:.0f}", f"{ms / small[name]:.2f}", "missed" if name in missed else ""]
        for name, ms in sorted(large.items(), key=lambda item: -item[1])
    )
    summary = (
        f"{len(large) - len(missed)} of {len(large)} visits take under {MOST_MS} ms at {sizes[1]:,} runs, and at most "
        f"{MOST_GROWTH} times as long as at {sizes[0]:,}. The median takes {median(large.values()):.0f} ms.\n"
    )
    return _table(["Visit", *(f"ms at {size:,}" for size in sizes), "Ratio", "Target"], rows) + summary


def learning(sizes: Sequence[int], small: Mapping[str, Figures], large: Mapping[str, Figures]) -> str:
    columns = {"rows": "Rows read", "work": "Work in the database", "ms": "ms"}
    rows = (
        [name, *(f"{each.get(name, {}).get(column, 0):,.0f}" for column in columns for each in (small, large))]
        for name in sorted({*small, *large})
    )
    return _table(["After 100 new runs", *(f"{what} at {size:,}" for what in columns.values() for size in sizes)], rows)


def serving(rates: Mapping[str, Figures]) -> str:
    rows = (
        [when, *(f"{rate:,.0f} ({rate / found['/healthz']:.2f})" for rate in found.values())]
        for when, found in rates.items()
    )
    return _table(["Requests a second", "`/healthz`", "Playbook, 304", "Playbook, 200"], rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)) + "\n"
