"""Charts as plain values. `{% include "charts/chart.html" with chart=... %}` puts one on a page.

The Plotly figure travels as JSON in the page, and static/charts.js draws it in the current theme's colours.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from typing import Any, Literal

from foundation.money import NANOS_PER_DOLLAR, format_dollars

Unit = Literal["number", "nanos", "share"]  # nanos show as dollars, a share of 0.5 as 50%
Shape = Literal["line", "dashed", "dotted", "steps", "points", "marks", "bars"]
Colour = Literal["blue", "orange", "green", "red", "purple", "teal", "yellow", "grey", "ink"]
Label = str | int | float | date

COLOURS: tuple[Colour, ...] = ("blue", "orange", "green", "purple", "teal", "red", "yellow", "grey")
MAX_TABLE_ROWS = 60
SHAPES: dict[Shape, dict[str, Any]] = {
    "line": {"type": "scatter", "mode": "lines", "line": {"width": 2}},
    "dashed": {"type": "scatter", "mode": "lines", "line": {"width": 1.5, "dash": "dash"}},
    "dotted": {"type": "scatter", "mode": "lines", "line": {"width": 1.5, "dash": "dot"}},
    "steps": {"type": "scatter", "mode": "lines", "line": {"width": 2, "shape": "hv"}},
    "points": {"type": "scatter", "mode": "markers", "marker": {"size": 9}},
    "marks": {
        "type": "scatter",
        "mode": "markers",
        "marker": {"symbol": "line-ew-open", "size": 8, "line": {"width": 2}},
    },
    "bars": {"type": "bar"},
}
AXES: dict[Unit, dict[str, Any]] = {
    "number": {"exponentformat": "SI"},
    "nanos": {"tickformat": "$,~f"},
    "share": {"tickformat": "~%"},
}


@dataclass(frozen=True)
class Series:
    """One value for each of the chart's `x`; None leaves a gap."""

    name: str
    values: Sequence[float | None]
    shape: Shape = "line"
    colour: Colour | None = None
    low: Sequence[float | None] = ()  # with `high`, an interval: a band round a line, whiskers on bars and points
    high: Sequence[float | None] = ()
    links: Sequence[str] = ()  # where a click on each value leads


@dataclass(frozen=True)
class Chart:
    title: str
    summary: str  # what the chart shows, in a sentence, for those who cannot see it
    x: Sequence[Label]
    series: Sequence[Series]
    unit: Unit = "number"
    x_title: str = ""
    y_title: str = ""
    y_range: tuple[float, float] | None = None
    stacked: bool = False
    horizontal: bool = False  # for bars with long names

    def figure(self) -> dict[str, Any]:
        traces = []
        for index, series in enumerate(self.series):
            colour = series.colour or COLOURS[index % len(COLOURS)]
            traces += [trace | {"meta": colour} for trace in (*self._band(series), self._trace(series))]
        return {"data": traces, "layout": self._layout()}

    def table(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """The same figures as rows of (text, link), thinned evenly when there are many."""
        every = max(1, math.ceil(len(self.x) / MAX_TABLE_ROWS))
        return [
            (str(self.x[row]), [(self._text(each, row), each.links[row] if each.links else "") for each in self.series])
            for row in reversed(range(len(self.x) - 1, -1, -every))
        ]

    def _trace(self, series: Series) -> dict[str, Any]:
        trace = SHAPES[series.shape] | self._points(series.values) | {"name": _plain(series.name)}
        trace |= {"hovertext": [self._text(series, row) for row in range(len(self.x))], "hoverinfo": "text+name"}
        if series.links:
            trace["customdata"] = list(series.links)
        if len(self.x) == 1 and trace.get("mode") == "lines":
            trace["mode"] = "lines+markers"  # a line of one point would be invisible
        if series.low and series.shape in ("bars", "points"):
            trace["error_x" if self.horizontal else "error_y"] = {
                "array": self._scaled(_differences(series.high, series.values)),
                "arrayminus": self._scaled(_differences(series.values, series.low)),
                "thickness": 1,
            }
        return trace

    def _band(self, series: Series) -> list[dict[str, Any]]:
        if not series.low or series.shape in ("bars", "points"):
            return []
        line = SHAPES[series.shape]["line"] | {"width": 0}
        edge = {"type": "scatter", "mode": "lines", "line": line, "hoverinfo": "skip", "showlegend": False}
        return [edge | self._points(series.low), edge | self._points(series.high) | {"fill": "tonexty"}]

    def _points(self, values: Sequence[float | None]) -> dict[str, Any]:
        labels = [label if isinstance(label, int | float) else _plain(str(label)) for label in self.x]
        if self.horizontal:
            return {"x": self._scaled(values), "y": labels, "orientation": "h"}
        return {"x": labels, "y": self._scaled(values)}

    def _scaled(self, values: Sequence[float | None]) -> list[float | None]:
        scale = NANOS_PER_DOLLAR if self.unit == "nanos" else 1
        return [value / scale if value is not None and math.isfinite(value) else None for value in values]

    def _layout(self) -> dict[str, Any]:
        labels = self._label_axis() | {"title": {"text": _plain(self.x_title)}, "showgrid": False}
        values = AXES[self.unit] | {"title": {"text": _plain(self.y_title)}, "rangemode": "tozero"}
        if self.unit == "nanos" and 0.1 <= self._largest() < 5:
            values["tickformat"] = "$.2f"  # so that a tick reads $0.50 and not $0.5
        if self.y_range:
            values["range"] = self._scaled(self.y_range)
        layout: dict[str, Any] = {
            "barmode": "relative" if self.stacked else "group",
            "showlegend": len(self.series) > 1,
        }
        if self.horizontal:
            layout |= {"height": 110 + 30 * len(self.x) + 10 * len(self.series), "hovermode": "y unified"}
            return layout | {"xaxis": values, "yaxis": labels | {"autorange": "reversed"}}
        return layout | {"xaxis": labels, "yaxis": values, "hovermode": "x unified"}

    def _largest(self) -> float:
        return max((abs(value or 0) for each in self.series for value in self._scaled(each.values)), default=0)

    def _label_axis(self) -> dict[str, Any]:
        # Left to itself, Plotly reads a name such as "2024" as a number and puts ticks between whole numbers.
        if any(isinstance(label, str) for label in self.x):
            return {"type": "category", "nticks": 0 if self.horizontal else 6}
        axis: dict[str, Any] = {}
        if self.x and isinstance(first := self.x[0], date) and isinstance(last := self.x[-1], date):
            axis["tickformat"] = "%-d %b" if first.year == last.year else "%-d %b %Y"  # the day first, as on the pages
        if len(self.x) <= 8 and all(type(label) in (int, date) for label in self.x):
            axis["tickvals"] = [label if isinstance(label, int) else str(label) for label in self.x]
        return axis

    def _text(self, series: Series, row: int) -> str:
        text = self._format(series.values[row])
        if series.low and series.low[row] is not None:
            return f"{text} ({self._format(series.low[row])} to {self._format(series.high[row])})"
        return text

    def _format(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return "–"
        if self.unit == "nanos":
            return format_dollars(round(value))
        if self.unit == "share":
            return f"{value:.1%}"
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _plain(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return escape(text, quote=False)


def _differences(left: Sequence[float | None], right: Sequence[float | None]) -> list[float | None]:
    return [None if a is None or b is None else a - b for a, b in zip(left, right, strict=True)]
