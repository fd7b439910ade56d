// Tables that sort, filter and page. Rows past the first page are parsed on first use.
const PAGE_SIZES = [15, 50, 200, 1000];
const FEW_ROWS = 20; // they need no filter or pager
const PRINTED_ROWS = 100;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });

class TableView {
  constructor(figure) {
    this.figure = figure;
    this.body = figure.querySelector("tbody");
    this.heads = [...figure.querySelectorAll("th")];
    this.count = Number(figure.dataset.rows);
    this.size = this.body.rows.length;
    this.first = 0;
    this.choices = new Map();
    this.heads.forEach((head, column) => this.makeSortable(head, column));
    if (this.count > Math.min(this.size, FEW_ROWS)) {
      this.addFilters();
      this.addPager();
    }
    this.markOpenable();
  }

  load() {
    if (this.rows) return;
    const rest = element("tbody");
    rest.innerHTML = this.figure.querySelector("script")?.textContent ?? "";
    this.rows = [...this.body.rows, ...rest.rows];
    this.sorted = this.matching = this.rows;
  }

  makeSortable(head, column) {
    // Not a button: browsers leave buttons out of the headers that they repeat on paper.
    head.tabIndex = 0;
    head.onclick = () => this.sort(column);
    head.onkeydown = ({ key }) => key === "Enter" && this.sort(column);
  }

  addFilters() {
    this.search = element("input", { type: "search", placeholder: say("filter") });
    this.search.setAttribute("aria-label", say("filter"));
    this.search.oninput = () => this.filter();
    const tools = element("div", { className: "tools" });
    this.heads.forEach((head, column) => {
      if (!head.dataset.choices) return;
      const all = new Option(say("all", { name: head.textContent }), "");
      const options = head.dataset.choices.split("\n").map((text) => new Option(text, text));
      const select = element("select", { onchange: () => this.filter() }, all, ...options);
      select.setAttribute("aria-label", head.textContent);
      this.choices.set(column, select);
      tools.append(select);
    });
    tools.append(this.search);
    this.figure.querySelector("header").append(tools);
  }

  addPager() {
    const turn = (name, pages) =>
      element("button", { type: "button", onclick: () => this.show(this.first + pages * this.size) }, say(name));
    const sizes = [...new Set([this.size, ...PAGE_SIZES])].map(
      (rows) => new Option(say("page_size", { rows }), rows),
    );
    const select = element("select", {}, ...sizes);
    select.setAttribute("aria-label", say("page_size", { rows: "" }));
    select.onchange = () => {
      this.size = Number(select.value);
      this.show(0);
    };
    this.range = element("span");
    [this.back, this.forth] = [turn("previous", -1), turn("next", 1)];
    const tools = element("div", { className: "tools" }, select, this.back, this.forth);
    this.figure.querySelector(".scroll").after(element("div", { className: "pager" }, this.range, tools));
    this.describe(this.size, this.count);
  }

  // Clicks cycle through ascending, descending and the original order. Blanks go last.
  sort(column) {
    this.load();
    const head = this.heads[column];
    const order = { null: "ascending", ascending: "descending" }[head.getAttribute("aria-sort")];
    this.heads.forEach((other) => other.removeAttribute("aria-sort"));
    this.sorted = this.rows;
    if (order) {
      head.setAttribute("aria-sort", order);
      // Text such as "+0.04 (0.03 ~ 0.05)" sorts by its first number.
      const numeric = head.classList.contains("n") || this.rows.every((row) => /^$|^[+-]?\d+\.\d+%? \(/.test(row.cells[column].textContent));
      const sign = order === "ascending" ? 1 : -1;
      const compare = numeric ? (a, b) => a - b : collator.compare;
      this.sorted = this.rows
        .map((row) => {
          const text = row.cells[column].textContent;
          return { row, blank: text === "", key: numeric ? numberIn(text) : text };
        })
        .sort((a, b) => a.blank - b.blank || sign * compare(a.key, b.key) || 0)
        .map(({ row }) => row);
    }
    this.filter();
  }

  filter() {
    this.load();
    const words = (this.search?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = [...this.choices].filter(([, select]) => select.value);
    const textOf = (row) => (row.searched ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
    this.matching = this.sorted.filter(
      (row) =>
        chosen.every(([column, select]) => row.cells[column].textContent === select.value) &&
        words.every((word) => textOf(row).includes(word)),
    );
    this.show(0);
  }

  show(first, size = this.size) {
    this.load();
    this.first = first;
    const rows = this.matching.slice(first, first + size);
    this.body.replaceChildren(...rows);
    this.markOpenable();
    if (this.range) this.describe(rows.length, this.matching.length);
  }

  describe(shown, rows) {
    const [first, last] = [this.first + 1, this.first + shown];
    this.range.textContent = rows ? say("range", { first, last, rows }) : say("no_match");
    this.back.disabled = this.first === 0;
    this.forth.disabled = last >= rows;
  }

  markOpenable() {
    for (const row of this.body.querySelectorAll("[data-detail]")) {
      Object.assign(row, { tabIndex: 0, title: say("open") });
    }
  }

  setPrinting(printing) {
    if (this.range) this.show(this.first, printing ? Math.max(this.size, PRINTED_ROWS) : this.size);
    // Paper cannot scroll, so a table that is too wide shrinks.
    const table = this.body.parentElement;
    table.style.zoom = "";
    if (printing && table.offsetWidth > this.figure.clientWidth) table.style.zoom = this.figure.clientWidth / table.offsetWidth;
  }

  rowOf(detail) {
    this.load();
    return this.rows.find((row) => row.dataset.detail === String(detail));
  }

  // One row under its headers, as a table of its own.
  excerpt(row) {
    const copy = (cells) => element("tr", {}, ...[...cells].map((cell) => element(cell.tagName, { className: cell.className, innerHTML: cell.innerHTML })));
    return element("div", { className: "scroll" }, element("table", {}, copy(this.heads), copy(row.cells)));
  }
}

function numberIn(text) {
  return parseFloat(text.replaceAll(",", "").replace("inf", "Infinity"));
}
