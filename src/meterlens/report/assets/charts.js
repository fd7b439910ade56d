// The charts of core/charts.py, drawn with ECharts.
const TONES = { good: "#3d8f6b", bad: "#c4452f", warning: "#d99422", muted: "#a3adb8", focus: "#24567f" };
const PALETTE = [
  "#2f6fa8", "#e08a2e", "#3d9a8b", "#9366b4", "#c45c7c", "#7f9a3a", "#5bb0d8", "#96704f", "#1f3550", "#d8b833",
  "#7cc9a0", "#c7a0de", "#ec9a9a", "#47601f", "#8c2f3c", "#7a8694", "#f2bd84", "#145f66", "#5b3d8c", "#a9bfe8",
];
const CALM_CELLS = { good: "#d5e9df", muted: "#e3e7eb" };
const [INK, SOFT, RULE] = ["#1d2833", "#5d6b79", "#e6eaee"];
const MOST_SVG_MARKS = 1500; // beyond this a canvas is much faster, though less sharp in print
const MOST_ROWS_IN_VIEW = 60;
const DODGE = 7; // pixels between points that share a category

function unpack(packed) {
  if (!packed.width) return Array.from({ length: packed.count }, (_, i) => packed.start + i * packed.step);
  const bytes = Uint8Array.from(atob(packed.bytes), (character) => character.charCodeAt(0));
  const numbers = packed.width === 8 ? new Float64Array(bytes.buffer) : new Float32Array(bytes.buffer);
  const tidy = (value) => (packed.width === 8 ? value : Number(value.toPrecision(7)));
  return Array.from(numbers, (value) => (Number.isFinite(value) ? tidy(value) : NaN));
}

function shortNumber(value) {
  const digits = Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
  return Number.isNaN(value) ? "–" : value.toLocaleString("en", digits);
}

function valueText(axis, value) {
  if (axis.scale === "category") return axis.names[value];
  if (axis.scale !== "time") return shortNumber(value);
  return new Date(value).toISOString().slice(0, 16).replace("T", " ").replace(" 00:00", "");
}

function swatch(colour, kind = "bar") {
  const mark = element("i", { className: `swatch ${kind}` });
  mark.style.color = colour;
  return mark;
}

function tip(title, lines) {
  return element("div", {}, element("strong", {}, title), ...lines.map((parts) => element("div", {}, ...parts)));
}

function textWidth(text) {
  return echarts.format.getTextRect(text, "12px sans-serif").width;
}

function axisOption(axis, horizontal, width) {
  const category = axis.scale === "category";
  const option = {
    type: axis.scale,
    name: axis.title,
    nameLocation: horizontal || !category ? "middle" : "start",
    nameGap: horizontal ? 28 : category ? 8 : 40,
    nameTextStyle: { color: SOFT, align: category && !horizontal ? "right" : "center" },
    min: axis.low ?? undefined,
    max: axis.high ?? undefined,
    axisLine: { show: horizontal || category, onZero: false, lineStyle: { color: "#c3cbd4" } },
    axisTick: { show: false },
    axisLabel: { color: SOFT, hideOverlap: true },
    splitLine: { show: !category && axis.scale !== "time", lineStyle: { color: RULE } },
  };
  if (axis.scale === "time") {
    option.axisLabel.formatter = { year: "{yyyy}", month: "{yyyy}-{MM}-{dd}", day: "{MM}-{dd}", hour: "{HH}:{mm}", minute: "{HH}:{mm}" };
  } else if (category) {
    Object.assign(option, { data: axis.names, inverse: !horizontal });
    Object.assign(option.axisLabel, { color: INK, width: horizontal ? 130 : width * 0.35, overflow: "truncate" });
    const longest = Math.max(...axis.names.slice(0, 200).map(textWidth));
    const room = (width - 90) / axis.names.length;
    if (horizontal && room > 16 && longest > 24) {
      Object.assign(option.axisLabel, { interval: 0, hideOverlap: false, rotate: longest > room - 6 ? 35 : 0 });
    }
  }
  return option;
}

function frame(data, width) {
  const rows = data.y.names.length;
  const scrolls = data.type === "chart" && rows > MOST_ROWS_IN_VIEW;
  const slides = data.type === "chart" && (data.x.scale === "time" ? data.longest : data.x.names.length) > MOST_ROWS_IN_VIEW;
  const slider = { type: "slider", filterMode: "none", showDetail: false, showDataShadow: false, brushSelect: false, borderColor: RULE, fillerColor: "#2f6fa818" };
  return {
    animation: false,
    useUTC: true,
    textStyle: { fontFamily: getComputedStyle(document.body).fontFamily },
    grid: { left: 4, right: scrolls ? 36 : 20, top: data.guides?.length ? 20 : 10, bottom: slides ? 28 : 4, outerBoundsMode: "same", outerBoundsContain: "all" },
    xAxis: axisOption(data.x, true, width),
    yAxis: axisOption(data.y, false, width),
    tooltip: { confine: true, borderColor: RULE, textStyle: { color: INK, fontSize: 13 } },
    dataZoom: [
      ...(slides ? [{ ...slider, xAxisIndex: 0, height: 12, bottom: 6 }] : []),
      ...(scrolls ? [{ ...slider, yAxisIndex: 0, width: 12, right: 6, endValue: MOST_ROWS_IN_VIEW - 1 }] : []),
    ],
  };
}

// Series on two axes.
function seriesChart(data, option) {
  const sideways = data.y.scale === "category";
  const colours = new Map();
  const all = data.series.map((series) => {
    if (!series.tone && !colours.has(series.name)) colours.set(series.name, PALETTE[colours.size % PALETTE.length]);
    const numbers = ["x", "y", "low", "high"].filter((name) => series[name]).map((name) => [name, unpack(series[name])]);
    return { ...series, ...Object.fromEntries(numbers), colour: TONES[series.tone] ?? colours.get(series.name) };
  });
  const bars = all.filter((series) => series.kind === "bar");
  const overlaid = data.stacked || !sharePlaces(bars, sideways);
  const dots = all.filter((series) => series.kind === "scatter");
  const dodging = (sideways || data.x.scale === "category") && dots.length <= 4 && sharePlaces(dots.filter((series) => series.low), sideways);
  const layout = { barMaxWidth: 36, barGap: overlaid ? "-100%" : "10%", barCategoryGap: "30%" };

  option.series = all.flatMap((series, index) => {
    const shift = dodging && dots.includes(series) ? (dots.indexOf(series) - (dots.length - 1) / 2) * DODGE : 0;
    const offset = (api) =>
      series.kind === "bar" && !overlaid ? (api.barLayout({ ...layout, count: bars.length })?.[bars.indexOf(series)].offsetCenter ?? 0) : shift;
    const marks = { ...marksOf(series, sideways, shift), ...(series.kind === "bar" && layout), id: `marks-${index}` };
    if (all.length > 4) marks.emphasis = { focus: "series" };
    if (data.stacked && series.kind === "bar") marks.stack = "all";
    return series.low ? [marks, intervalOf(series, sideways, offset)] : [marks];
  });
  option.series.push(guidesOf(data, all));
  option.xAxis.scale = !(sideways && bars.length);
  option.yAxis.scale = !bars.length;
  option.legend = { show: false };
  const byAxis = sideways || data.x.scale === "category" || !dots.length;
  Object.assign(option.tooltip, {
    trigger: byAxis ? "axis" : "item",
    axisPointer: { axis: sideways ? "y" : "x" },
    formatter: (hits) => seriesTip(data, all, [hits].flat(), sideways),
  });
  const legend = [...new Map(all.filter((series) => series.name).map((series) => [series.name, series])).values()];
  const rowHeight = Math.max(22, 12 * (overlaid ? 1 : bars.length) + 8, dodging ? DODGE * dots.length + 14 : 0);
  return {
    legend: legend.length > 1 ? legend : [],
    marks: all.reduce((sum, series) => sum + (series.kind.match(/line|dashed/) ? 1 : series.x.length), 0),
    height: sideways ? Math.max(150, Math.min(data.y.names.length, MOST_ROWS_IN_VIEW) * rowHeight + 76) : 300,
  };
}

function sharePlaces(group, sideways) {
  const taken = ({ x, y }) => (sideways ? y : x).filter((_, i) => Number.isFinite(x[i] + y[i]));
  const places = group.flatMap((series) => [...new Set(taken(series))]);
  return new Set(places).size < places.length;
}

function marksOf(series, sideways, shift) {
  const { name, colour, kind, x, y } = series;
  const shared = { name, color: colour, data: x.map((value, i) => [value, y[i]]), z: series.tone === "muted" ? 2 : 3 };
  if (kind === "bar") return { ...shared, type: "bar" };
  if (kind === "scatter") {
    const crowded = x.length > 300;
    const symbolOffset = sideways ? [0, shift] : [shift, 0];
    return { ...shared, type: "scatter", symbolSize: crowded ? 4 : 8, symbolOffset, itemStyle: { opacity: crowded ? 0.55 : 0.95 }, large: true, progressive: 0 };
  }
  const width = series.tone === "muted" || x.length > 400 ? 1.2 : 2;
  // A point between two gaps has no line, so it needs a symbol.
  const alone = (i) => !Number.isFinite(y[i - 1]) && !Number.isFinite(y[i + 1]);
  const few = kind === "line" && x.length <= 30;
  return {
    ...shared,
    type: "line",
    symbol: "circle",
    showSymbol: few || y.some((value, i) => Number.isFinite(value) && alone(i)),
    symbolSize: (_, { dataIndex }) => (few || alone(dataIndex) ? 5 : 0),
    lineStyle: { width, type: kind === "dashed" ? "dashed" : "solid" },
  };
}

// A band round a line, otherwise whiskers.
function intervalOf(series, sideways, offset) {
  const places = sideways ? series.y : series.x;
  const at = (api, i, ends) => api.coord(sideways ? [ends[i], places[i]] : [places[i], ends[i]]);
  const known = (i) => Number.isFinite(places[i] + series.low[i] + series.high[i]);
  const band = ({ dataIndex }, api) => {
    if (!known(dataIndex) || known(dataIndex - 1)) return null;
    const run = [];
    for (let i = dataIndex; known(i); i++) run.push(i);
    const points = [...run.map((i) => at(api, i, series.low)), ...run.reverse().map((i) => at(api, i, series.high))];
    return { type: "polygon", shape: { points }, style: { fill: series.colour, opacity: 0.15 } };
  };
  const whisker = ({ dataIndex }, api) => {
    if (!known(dataIndex)) return null;
    const across = ([x, y], by) => (sideways ? [x, y + offset(api) + by] : [x + offset(api) + by, y]);
    const points = [series.low, series.high].flatMap((ends) => [0, -3, 3, 0].map((by) => across(at(api, dataIndex, ends), by)));
    return { type: "polyline", shape: { points }, style: { stroke: series.kind === "bar" ? INK : series.colour, fill: null, lineWidth: 1.4 } };
  };
  const isBand = series.kind === "line" || series.kind === "dashed";
  return {
    type: "custom",
    name: series.name,
    silent: true,
    clip: true,
    progressive: 0,
    z: isBand ? 1 : 4,
    data: places.map((place, i) => [place, series.low[i], series.high[i]]),
    encode: sideways ? { y: 0, x: [1, 2] } : { x: 0, y: [1, 2] },
    renderItem: isBand ? band : whisker,
  };
}

// Unseen points stretch the axes far enough to show every guide.
function guidesOf(data, all) {
  const some = (name) => all.flatMap((series) => series[name].find(Number.isFinite) ?? [])[0];
  return {
    type: "scatter",
    silent: true,
    symbolSize: 0,
    data: data.guides.map(({ axis, at }) => (axis === "x" ? [at, some("y")] : [some("x"), at])),
    markLine: {
      silent: true,
      symbol: "none",
      precision: 12,
      lineStyle: { color: SOFT, type: "dashed" },
      data: data.guides.map(({ axis, at, label }) => ({
        [`${axis}Axis`]: at,
        label: { formatter: () => label, color: SOFT, textBorderColor: "#fff", textBorderWidth: 3, position: axis === "y" ? "insideEndTop" : data.y.scale === "category" ? "start" : "end" },
      })),
    },
  };
}

function seriesTip(data, all, hits, sideways) {
  const [place, value] = sideways ? ["y", "x"] : ["x", "y"];
  const points = hits
    .filter((hit) => hit.seriesId.startsWith("marks-"))
    .map((hit) => [all[hit.seriesId.slice("marks-".length)], hit.dataIndex])
    .filter(([series, i]) => Number.isFinite(series[value][i]));
  if (!points.length) return "";
  const lines = points.slice(0, 20).map(([series, i]) => {
    const interval = series.low ? ` (${shortNumber(series.low[i])} ~ ${shortNumber(series.high[i])})` : "";
    return [swatch(series.colour, "scatter"), `${series.name}  ${valueText(data[value], series[value][i])}${interval}`];
  });
  const [series, i] = points[0];
  return tip(valueText(data[place], series[place][i]), lines);
}

function cellsOf(data, option, cells, describe) {
  const place = (axis, index) => `${axis.title} ${axis.names[index]}`.trim();
  option.tooltip.formatter = ({ value }) => tip(`${place(data.y, value[1])} · ${place(data.x, value[0])}`, describe(value));
  option.xAxis.axisLine.show = option.yAxis.axisLine.show = false;
  option.series = [{ type: "heatmap", data: cells, progressive: 0, cursor: "default", itemStyle: { borderColor: "#fff", borderWidth: 1 } }];
  const rows = data.y.names.length;
  return { legend: [], marks: cells.length, height: Math.min(rows * (rows > 20 ? 15 : 28), 2400) + (option.xAxis.axisLabel.rotate ? 140 : 80) };
}

function heatmapChart(data, option) {
  const columns = data.x.names.length;
  const cells = unpack(data.values)
    .map((value, i) => [i % columns, Math.floor(i / columns), value])
    .filter((cell) => Number.isFinite(cell[2]));
  const [low, high] = cells.reduce(([a, b], cell) => [Math.min(a, cell[2]), Math.max(b, cell[2])], [0, 0]);
  const reach = Math.max(-low, high) || 1;
  const labelled = columns <= 16 && cells.length <= 600;
  const label = ({ value }) => value[2].toLocaleString("en", Math.abs(value[2]) < 10 ? { maximumFractionDigits: reach < 0.5 ? 3 : 2 } : { maximumFractionDigits: 0 });
  const items = cells.map((value) => ({ value, label: { color: Math.abs(value[2]) > 0.6 * reach ? "#fff" : INK } }));
  const shape = cellsOf(data, option, items, (value) => [[shortNumber(value[2])]]);
  option.series[0].label = { show: labelled, fontSize: 11, formatter: label };
  option.visualMap = {
    show: !labelled,
    min: low < 0 ? -reach : 0,
    max: reach,
    right: 0,
    top: 12,
    itemWidth: 10,
    itemHeight: Math.min(120, shape.height - 70),
    text: [shortNumber(reach), shortNumber(low < 0 ? -reach : 0)],
    formatter: shortNumber,
    inRange: { color: low < 0 ? [TONES.focus, "#f6f7f9", TONES.bad] : ["#f2f6fa", TONES.focus] },
  };
  if (!labelled) option.grid.right = 64;
  return shape;
}

function gridChart(data, option) {
  const states = data.states.map(({ name, tone }) => ({ name, kind: "bar", colour: CALM_CELLS[tone] ?? TONES[tone], fixed: true }));
  const cells = data.cells.map((value) => (value[3] < 0 ? value : { value, cursor: "pointer" }));
  const shape = cellsOf(data, option, cells, ([, , state, detail]) => [
    [swatch(states[state].colour), states[state].name],
    ...(detail < 0 ? [] : [[say("open")]]),
  ]);
  option.visualMap = { show: false, type: "piecewise", dimension: 2, pieces: states.map(({ colour }, value) => ({ value, color: colour })) };
  return { ...shape, legend: states };
}

class ChartView {
  constructor(figure, openDetail) {
    const source = figure.querySelector("script");
    this.data = JSON.parse(source.textContent);
    this.plot = element("div", { className: "plot", role: "img", ariaLabel: figure.querySelector("h3").textContent });
    source.replaceWith(this.plot);
    const width = this.plot.clientWidth;
    const option = frame(this.data, width);
    const { legend, marks, height } = { chart: seriesChart, heatmap: heatmapChart, grid: gridChart }[this.data.type](this.data, option);
    this.plot.before(element("div", { className: "legend" }, ...legend.map((entry) => this.legendEntry(entry))));
    this.plot.style.height = `${height}px`;
    const canvas = { renderer: "canvas", devicePixelRatio: Math.max(2, devicePixelRatio) };
    this.chart = echarts.init(this.plot, null, marks > MOST_SVG_MARKS ? canvas : { renderer: "svg" });
    this.chart.setOption(option);
    this.width = width;
    if (this.data.type === "grid") this.chart.on("click", ({ value }) => value[3] >= 0 && openDetail(value[3]));
  }

  legendEntry({ name, colour, kind, fixed }) {
    if (fixed) return element("span", {}, swatch(colour, kind), name);
    const button = element("button", { type: "button" }, swatch(colour, kind), name);
    button.onclick = () => {
      button.classList.toggle("off");
      this.chart.dispatchAction({ type: "legendToggleSelect", name });
    };
    button.onmouseenter = () => this.chart.dispatchAction({ type: "highlight", seriesName: name });
    button.onmouseleave = () => this.chart.dispatchAction({ type: "downplay", seriesName: name });
    return button;
  }

  fit() {
    const width = this.plot.clientWidth;
    if (!width || width === this.width) return;
    this.width = width;
    const { xAxis, yAxis } = frame(this.data, width);
    this.chart.resize({ width });
    this.chart.setOption({ xAxis: { axisLabel: xAxis.axisLabel }, yAxis: { axisLabel: yAxis.axisLabel } });
  }
}
