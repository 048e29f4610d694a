// Draws every figure.chart from the JSON beside it: on load, after htmx swaps, and when the theme changes.
(() => {
  function colour(figure, name) {
    // Custom properties hold unresolved text; a real property resolves them for the current theme.
    figure.style.outlineColor = `var(--chart-${name})`;
    return getComputedStyle(figure).outlineColor;
  }

  function paint(figure, trace) {
    const own = colour(figure, trace.meta);
    trace.marker = { ...trace.marker, color: own };
    if (trace.line) trace.line.color = own;
    if (trace.fill) trace.fillcolor = own.replace("rgb(", "rgba(").replace(")", ", 0.16)");
    for (const whiskers of [trace.error_x, trace.error_y]) {
      if (whiskers) whiskers.color = colour(figure, "ink");
    }
    return trace;
  }

  function themed(figure, layout) {
    const [ink, grid, paper] = ["ink", "grid", "paper"].map((name) => colour(figure, name));
    const font = { family: getComputedStyle(figure).fontFamily, size: 12, color: ink };
    const zerolinecolor = colour(figure, "grey");
    const axis = { automargin: true, fixedrange: true, ticklabelstandoff: 4, gridcolor: grid, zerolinecolor };
    return {
      ...layout,
      font,
      xaxis: { ...axis, zeroline: false, ...layout.xaxis, title: { ...layout.xaxis?.title, font } },
      yaxis: { ...axis, ...layout.yaxis, title: { ...layout.yaxis?.title, font } },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      margin: { t: layout.showlegend ? 12 : 4, r: 12, b: 28, l: 8 },
      bargap: 0.3,
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
      hoverlabel: { bgcolor: paper, bordercolor: grid, font, namelength: -1 },
    };
  }

  // A click reports every series at that position. Prefer the bar under the pointer.
  function follow(canvas, { points, event }) {
    const linked = points.filter((point) => point.customdata);
    const frame = canvas.getBoundingClientRect();
    const under = (point) => {
      const bar = canvas.calcdata[point.curveNumber][point.pointNumber];
      const sideways = point.data.orientation === "h";
      const axis = sideways ? point.xaxis : point.yaxis;
      const value = axis.p2c((sideways ? event.clientX - frame.left : event.clientY - frame.top) - axis._offset);
      return value >= Math.min(bar.s0, bar.s1) && value <= Math.max(bar.s0, bar.s1);
    };
    const chosen = linked.find(under) ?? linked[0];
    if (chosen) location.assign(chosen.customdata);
  }

  async function draw(figure) {
    const canvas = figure.querySelector(".chart-canvas");
    const { data, layout: { height, ...layout } } = JSON.parse(figure.querySelector('script[type="application/json"]').textContent);
    if (height) canvas.style.height = `${height}px`;
    const traces = data.map((trace) => paint(figure, trace));
    canvas.classList.toggle("has-links", traces.some((trace) => trace.customdata));
    await Plotly.newPlot(canvas, traces, themed(figure, layout), { displayModeBar: false, responsive: true });
    canvas.on("plotly_click", (click) => follow(canvas, click));
  }

  function drawAll({ again }) {
    for (const figure of document.querySelectorAll("figure.chart")) {
      if (again || !figure.drawn) draw(figure);
      figure.drawn = true;
    }
  }

  const redraw = () => drawAll({ again: true });
  drawAll({ again: false });
  document.addEventListener("htmx:afterSettle", () => drawAll({ again: false }));
  document.addEventListener("htmx:historyRestore", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
})();
