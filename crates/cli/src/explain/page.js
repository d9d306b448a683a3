"use strict";
// Strings from the data reach the document only through `append`, which makes text nodes of them.
const data = JSON.parse(document.getElementById("data").textContent);
const part = id => document.getElementById(id);
const MARGIN = { left: 40, right: 14, top: 8, bottom: 22 };

// The function on show, its rows, and the instructions that are picked out.
let shown, sourceRows, assemblyRows, selection;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}
const make = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const draw = (tag, attributes, ...children) =>
  fill(document.createElementNS(part("plot").namespaceURI, tag), attributes, children);
const replace = (id, children) => { part(id).replaceChildren(); fill(part(id), {}, children); };
const withCode = text => text.split("`").map((piece, index) => index % 2 ? make("code", {}, piece) : piece);
const linesOf = index => shown.places[shown.listing[index][2]];
const peakOf = series => series.values[series.peak];
const hex = offset => offset === null ? "" : offset.toString(16).padStart(4, "0");

function showReport() {
  const tableRow = row => {
    const link = row.label ? [make("button", {}, row.label)] : [];
    link.forEach(button => button.onclick = () => select(null, shown.places[row.place]));
    const cells = [[row.figure], [row.subject], [...link, make("span", { class: "note" }, withCode(row.note))]];
    return make("tr", row.first ? { class: "first" } : {}, cells.map(cell => make("td", { title: row.subject }, cell)));
  };
  replace("report", shown.sections.map(section => make("details", { open: "" },
    make("summary", {}, withCode(section.title)),
    section.sentences.map(sentence => make("p", {}, withCode(sentence))),
    section.rows.length ? make("div", { class: "rows" }, make("table", {}, section.rows.map(tableRow))) : [])));
}

function codeRow(number, live, text, choose) {
  const heat = make("span", { class: "heat", title: "Live VGPRs" }, String(live ?? ""));
  heat.style.setProperty("--share", `${100 * (live ?? 0) / Math.max(peakOf(shown.series[0]), 1)}%`);
  const row = make("div", { class: choose ? "row" : "row idle" }, make("span", { class: "number" }, number), heat, text);
  row.onclick = choose;
  return row;
}

function showCode() {
  const vgprs = shown.series[0].values, mostAtLine = new Map();
  assemblyRows = shown.listing.map(([offset, text], index) => {
    for (const line of linesOf(index)) mostAtLine.set(line, Math.max(mostAtLine.get(line) ?? 0, vgprs[index]));
    const isLabel = offset === null;
    return codeRow(hex(offset), isLabel ? null : vgprs[index], (isLabel ? "" : "  ") + text, () => selectInstruction(index));
  });
  replace("assembly", assemblyRows);
  sourceRows = new Map();
  const files = shown.files.map(file => {
    const rows = file.lines.map(([number, text], index) => {
      const line = `${file.id}:${number}`;
      const row = codeRow(String(number), mostAtLine.get(line), text ?? "", mostAtLine.has(line) ? () => select(null, [line]) : null);
      row.classList.toggle("gap", index > 0 && file.lines[index - 1][0] + 1 < number);
      sourceRows.set(line, row);
      return row;
    });
    const isMissing = file.lines.every(([, text]) => text === null);
    return make("div", {}, make("h3", {}, file.name, isMissing ? " (not found)" : ""), rows);
  });
  replace("source", files.length ? files : [make("p", {}, "The input has no source lines.")]);
}

function plotArea() {
  const { width, height } = part("plot").getBoundingClientRect();
  const step = (width - MARGIN.left - MARGIN.right) / shown.listing.length, bottom = height - MARGIN.bottom;
  const most = 1.12 * Math.max(4, ...shown.series.flatMap(series => [peakOf(series), series.mark?.level ?? 0]));
  return { step, bottom, most, x: index => MARGIN.left + index * step, y: live => bottom - live / most * (bottom - MARGIN.top) };
}

function showPlot() {
  const { step, bottom, most, x, y } = plotArea(), end = x(shown.listing.length), shapes = [];
  const bands = selection.related.map(index => `M${x(index)},${MARGIN.top}h${Math.max(step, 1)}V${bottom}H${x(index)}z`);
  shapes.push(draw("path", { class: "band", d: bands.join("") }));
  const interval = 2 ** Math.ceil(Math.log2(most / 5));
  for (let live = 0; live <= most; live += interval) {
    shapes.push(draw("line", { class: "grid", x1: x(0), x2: end, y1: y(live), y2: y(live) }));
    shapes.push(draw("text", { x: x(0) - 6, y: y(live) + 4, "text-anchor": "end" }, String(live)));
  }
  for (let index = 0; x(index) < end - 40; index += Math.ceil(110 / step)) {
    shapes.push(draw("text", { x: x(index), y: bottom + 15 }, hex(shown.listing[index][0])));
  }
  for (const series of [...shown.series].reverse()) {
    const steps = series.values.map((live, index) => live === series.values[index - 1] ? "" : `H${x(index)}V${y(live)}`);
    const curve = `M${x(0)},${y(series.values[0])}${steps.join("")}H${end}`;
    shapes.push(draw("g", { class: series.name },
      draw("path", { class: "area", d: `${curve}V${bottom}H${x(0)}z` }), draw("path", { class: "curve", d: curve }),
      draw("circle", { cx: x(series.peak + 0.5), cy: y(peakOf(series)), r: 3.5 })));
  }
  for (const { level, label } of shown.series.map(series => series.mark).filter(Boolean)) {
    shapes.push(draw("line", { class: "mark", x1: x(0), x2: end, y1: y(level), y2: y(level) }));
    shapes.push(draw("text", { class: "level", x: end, y: y(level) - 4, "text-anchor": "end" }, label));
  }
  const cursor = x(selection.index + 0.5);
  shapes.push(draw("line", { class: "cursor", x1: cursor, x2: cursor, y1: MARGIN.top, y2: bottom }));
  replace("plot", shapes);
  showLegend(selection.index);
}

function showLegend(index) {
  replace("legend", shown.series.map(series =>
    make("span", { class: series.name }, `\u25cf ${series.name}s ${series.values[index]}, peak ${peakOf(series)}`)));
}

function reveal(row) {
  const pane = row?.closest(".pane > div");
  const top = row && row.offsetTop - pane.scrollTop;
  if (row && (top < 24 || top > pane.clientHeight - 24)) pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
}

// Picks out an instruction, a source line with the calls that it was inlined at, and the line's other instructions.
function select(index, lines) {
  const related = [...shown.listing.keys()].filter(other => linesOf(other).includes(lines[0]));
  // A wait or a hint says little about its line.
  const work = related.find(other => !/^(s_wait|s_delay|s_nop|s_clause|L\d)/.test(shown.listing[other][1]));
  selection = { index: index ?? work ?? related[0] ?? selection.index, related };
  for (const row of document.querySelectorAll(".chosen, .related")) row.classList.remove("chosen", "related");
  for (const other of related) assemblyRows[other].classList.add("related");
  lines.forEach((line, depth) => sourceRows.get(line).classList.add(depth ? "related" : "chosen"));
  if (index !== null || related.length) assemblyRows[selection.index].classList.add("chosen");
  reveal(assemblyRows[selection.index]);
  reveal(sourceRows.get(lines[0]));
  showPlot();
}
const selectInstruction = index => select(index, linesOf(index));

function instructionUnder(event) {
  const offset = event.clientX - part("plot").getBoundingClientRect().left - MARGIN.left;
  return Math.min(Math.max(Math.floor(offset / plotArea().step), 0), shown.listing.length - 1);
}

function show(index) {
  shown = data.functions[index];
  showReport();
  showCode();
  selectInstruction(shown.series[0].peak);
}

document.title = `${data.input}: wavecc explain`;
part("subject").append(`${data.input} for ${data.target}`);
if (data.functions.length) {
  replace("functions", data.functions.map(({ name }) => make("option", {}, name)));
  part("functions").onchange = event => show(event.target.selectedIndex);
  part("plot").onclick = event => selectInstruction(instructionUnder(event));
  part("plot").onmousemove = event => showLegend(instructionUnder(event));
  part("plot").onmouseleave = () => showLegend(selection.index);
  part("assembly").onkeydown = event => {
    const next = selection.index + { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!shown.listing[next]) return;
    event.preventDefault();
    selectInstruction(next);
  };
  window.onresize = showPlot;
  show(0);
} else {
  replace("report", [make("details", { open: "" }, make("summary", {}, "There is no kernel or function to explain."))]);
}
