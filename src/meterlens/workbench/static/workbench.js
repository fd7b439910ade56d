// Pages are drawn by the server. This sends their forms to the JSON API and keeps them fresh.

const POLL_MILLISECONDS = 700;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function list(lines, className) {
  const shown = Object.assign(document.createElement("ul"), { className });
  for (const textContent of lines) shown.append(Object.assign(document.createElement("li"), { textContent }));
  return shown;
}

function showProblems(form, lines) {
  all(".problems.sent").forEach((old) => old.remove());
  if (!lines.length) return;
  const shown = list(lines, "problems sent");
  shown.setAttribute("role", "alert");
  const buttons = form.querySelector(".actions");
  if (buttons) buttons.before(shown);
  else document.getElementById("notice").after(shown);
  shown.scrollIntoView({ block: "nearest" });
}

// An empty field means "as by default", and is left out.
async function valueOf(field) {
  if (["checkbox", "radio"].includes(field.type) && !field.checked) return undefined;
  if (field.selectedOptions && "literal" in field.selectedOptions[0].dataset) return field.value;
  if (field.value === "") return undefined;
  if (field.dataset.type === "text") return field.files[0].text();
  if (field.type === "number") return field.valueAsNumber;
  return field.dataset.type ? JSON.parse(field.value) : field.value;
}

// The field `a.b` becomes {a: {b: value}}. A last key that may hold dots is given as data-key.
async function documentOf(form) {
  const body = {};
  for (const field of all("[name]", form)) {
    const value = await valueOf(field);
    if (value === undefined) continue;
    const path = field.name.split(".");
    const key = "key" in field.dataset ? field.dataset.key : path.pop();
    const parent = path.reduce((outer, name) => (outer[name] = outer[name] || Object.create(null)), body);
    parent[key] = field.dataset.type === "list" ? [...(parent[key] || []), value] : value;
  }
  return JSON.stringify(body);
}

async function send(form) {
  const [method, address] = form.dataset.api.split(" ");
  const uploads = all("[type=file]:not([data-type])", form).flatMap((field) => [...field.files]);
  if (uploads.reduce((sum, file) => sum + file.size, 0) > form.dataset.limit) {
    return { problems: [form.dataset.tooLarge], refused: true };
  }
  const body = uploads.length ? new FormData(form) : await documentOf(form);
  const progress = form.querySelector("progress");
  // fetch cannot tell how far an upload has got.
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.open(method, address);
  if (!uploads.length) request.setRequestHeader("Content-Type", "application/json");
  if (progress) request.upload.onprogress = (sent) => Object.assign(progress, { hidden: false, value: sent.loaded / sent.total });
  await new Promise((ended) => {
    request.onloadend = ended;
    request.send(body);
  });
  if (progress) progress.hidden = true;
  const answer = request.response || { problems: [document.body.dataset.offline] };
  return { ...answer, refused: !request.response || request.status >= 400 };
}

async function submit(form) {
  if (form.dataset.busy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.dataset.busy = "yes";
  const answer = await send(form).catch((error) => ({ problems: [error.message], refused: true }));
  if (answer.refused) {
    delete form.dataset.busy;
    all("[data-submit]", form).forEach((field) => (field.value = ""));
    return showProblems(form, answer.problems);
  }
  all("[data-remember]", form).forEach((field) => localStorage.setItem(field.name, field.value));
  if (answer.notice) sessionStorage.setItem("notice", JSON.stringify([answer.notice, answer.problems || []]));
  if (form.dataset.then) location.assign(form.dataset.then.replace("{id}", answer.id));
  else location.replace(location.href.split("#")[0]);
}

// Replaces the innermost live parts, so that a button is not swapped from under the pointer.
async function poll() {
  try {
    const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    for (const part of all("[data-live]").reverse()) {
      const next = fresh.getElementById(part.id);
      if (next && !part.isEqualNode(next)) part.replaceWith(document.importNode(next, true));
    }
    if (!fresh.querySelector("[data-poll]")) return;
  } catch {
    // The server may be restarting: keep asking.
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function showNotice() {
  const [notice, problems] = JSON.parse(sessionStorage.getItem("notice")) || [];
  sessionStorage.removeItem("notice");
  if (!notice) return;
  const box = Object.assign(document.getElementById("notice"), { textContent: notice, hidden: false });
  if (problems.length) box.after(list(problems, "problems"));
}

// With rows ticked, the work sheet and the work list hold those alone.
function followPicks() {
  const picked = all("[name=id]:checked");
  for (const link of all("[data-picked]")) {
    const address = new URL(link.href);
    address.searchParams.delete("id");
    picked.forEach((box) => address.searchParams.append("id", box.value));
    link.href = address;
    link.dataset.picked = picked.length || "";
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  submit(event.target);
});

document.addEventListener("change", ({ target }) => {
  if ("submit" in target.dataset && target.files.length) submit(target.form);
  if ("picksAll" in target.dataset) all("[name=id]").forEach((box) => (box.checked = target.checked));
  followPicks();
});

document.addEventListener("click", ({ target }) => {
  if ("prints" in target.dataset) print();
  if (target.dataset.shows) document.getElementById(target.dataset.shows).toggleAttribute("hidden");
});

// Files may be dropped anywhere on a page that has a drop zone.
const zone = document.querySelector(".drop");
for (const name of zone ? ["dragover", "dragleave", "drop"] : []) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    zone.classList.toggle("over", name === "dragover");
    if (name !== "drop" || !event.dataTransfer.files.length) return;
    zone.querySelector("input").files = event.dataTransfer.files;
    submit(zone);
  });
}

// A page that the back button brings out of the browser's cache is stale, and its form still busy.
addEventListener("pageshow", (event) => event.persisted && location.reload());

all("[data-remember]").forEach((field) => (field.value = field.value || localStorage.getItem(field.name) || ""));
showNotice();
if (document.querySelector("[data-poll]")) setTimeout(poll, POLL_MILLISECONDS);
