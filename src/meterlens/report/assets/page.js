// Brings the page to life. When every chart is drawn, the body gets `data-ready`.
const main = document.querySelector("main");
const tables = [...main.querySelectorAll("figure.table")].map((figure) => new TableView(figure));
const undrawn = [...main.querySelectorAll("figure.chart")];
const charts = [];
let detail = { tables: [], charts: [] };

const content = element("div");
const button = (name, onclick) => element("button", { type: "button", onclick }, say(name));
const closer = button("close", () => dialog.close());
const dialog = element("dialog", {}, element("div", { className: "tools" }, button("print", () => print()), closer), content);
closer.autofocus = true;
dialog.onclick = (event) => event.target === dialog && dialog.close();
document.body.append(dialog);

function openDetail(number, clicked) {
  detail.charts.forEach((view) => view.chart.dispose());
  content.replaceChildren(document.getElementById(`detail-${number}`).content.cloneNode(true));
  const view = tables.find((each) => (clicked ? each.figure.contains(clicked) : each.rowOf(number)));
  if (view) content.querySelector("h2").after(view.excerpt(clicked ?? view.rowOf(number)));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  detail = {
    tables: [...content.querySelectorAll("figure.table")].map((figure) => new TableView(figure)),
    charts: [...content.querySelectorAll("figure.chart")].map((figure) => new ChartView(figure, openDetail)),
  };
}

function openRow(event) {
  const row = event.target.closest("[data-detail]");
  // Selecting an identifier in order to copy it is no click.
  if (!row || (event.type === "click" ? !getSelection().isCollapsed : event.key !== "Enter")) return;
  event.preventDefault();
  openDetail(row.dataset.detail, row);
}

// A link to "report.html#detail-3" opens that evidence.
function openLinked() {
  const number = location.hash.match(/^#detail-(\d+)$/)?.[1];
  if (number && document.getElementById(`detail-${number}`)) openDetail(number);
}

function drawNext() {
  charts.push(new ChartView(undrawn.shift(), openDetail));
}

// A chart at a time, so that the answer can be read and the page scrolled meanwhile.
function drawInTurn() {
  if (!undrawn.length) return void (document.body.dataset.ready = "true");
  setTimeout(drawInTurn);
  drawNext();
}

function fitCharts() {
  [...charts, ...detail.charts].forEach((view) => view.fit());
}

// The browser lays out for paper only after this, so the page takes the paper's width itself.
function setPrinting(printing) {
  while (undrawn.length) drawNext();
  document.body.classList.toggle("paper", printing);
  document.body.classList.toggle("detail-only", printing && dialog.open);
  [...tables, ...detail.tables].forEach((view) => view.setPrinting(printing));
  fitCharts();
}

function markPlace() {
  const sections = [...main.children].filter((child) => child.id);
  const current = sections.filter((section) => section.getBoundingClientRect().top < innerHeight / 3).pop();
  for (const link of document.querySelectorAll("nav a")) link.classList.toggle("here", link.hash === `#${current?.id}`);
}

main.addEventListener("click", openRow);
main.addEventListener("keydown", openRow);
addEventListener("resize", fitCharts);
addEventListener("scroll", markPlace, { passive: true });
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
addEventListener("hashchange", openLinked);
markPlace();
openLinked();
drawInTurn();
