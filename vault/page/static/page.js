// Asks the server for screens and actions, and puts its HTML in place. Nothing from the vault is kept in the browser.

const TYPING_PAUSE_MS = 120;
const PULSE_MS = 3000;
const ACTIVITY_MS = 1000;
const RETRY_MS = 500;
const NOTICE_MS = 6000;

const root = document.documentElement;
const page = document.querySelector("#page");
const main = document.querySelector("main");
const dialog = document.querySelector("dialog");
const notices = document.querySelector("#notices");

let latestShow = 0; // the answer to an earlier one is dropped
let lastFilter = null; // further typing in this control replaces its entry in the history
let typingTimer, noticeTimer, scrollTimer;
let isActing = false;
let activityToldAt = 0;
let hasUnsavedText = false;

// The server

class Shut extends Error {}

function send(path, fields = []) {
  const headers = { "Memseal-Key": sessionStorage.getItem("key") ?? "" };
  return fetch(path, { method: "POST", headers, body: new URLSearchParams(fields) }).catch(() => null);
}

async function post(path, fields) {
  const response = await send(path, fields);
  if (!response) {
    // A reload or a change of network also breaks a request, and must not end the page.
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
    if (!(await send("/pulse"))) throw shut("ended");
    return { error: refusal("The connection was interrupted. See whether that was done, or try again.") };
  }
  if (!response.ok && response.status !== 401) return { error: refusal(await response.text()) };
  const answer = response.ok ? await response.json() : { locked: true };
  if (answer.locked || !page.isConnected) throw shut("locked");
  return answer;
}

function refusal(text) {
  const callout = Object.assign(document.createElement("p"), { className: "callout failed", role: "alert", textContent: text });
  return callout.outerHTML;
}

// Takes all that is private off the screen.
function shut(why) {
  if (page.isConnected) {
    page.remove();
    for (const part of [main, dialog, notices]) part.replaceChildren();
    hasUnsavedText = false;
    document.title = "memseal";
    document.getElementById(why).hidden = false;
  }
  return new Shut();
}

// Asks whether the page has locked, and does not put that off.
function pulse() {
  if (page.isConnected) post("/pulse");
}

function tellOfActivity() {
  if (!page.isConnected || Date.now() - activityToldAt < ACTIVITY_MS) return;
  activityToldAt = Date.now();
  post("/active");
}

// Screens

function here() {
  return location.pathname + location.search;
}

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// `fields` are those of a filter. Then only the results are renewed, and typing goes on undisturbed.
async function show(url, { fields = null, isNewEntry = false } = {}) {
  const thisShow = ++latestShow;
  main.ariaBusy = "true";
  const answer = await post("/show", [...(fields ?? []), ["url", url]]);
  if (thisShow !== latestShow) return false;
  main.ariaBusy = null;
  const focused = document.activeElement.id;
  const screen = parsed(answer.screen ?? answer.error);
  for (const { id } of main.querySelectorAll("details[id][open]")) screen.getElementById(id)?.toggleAttribute("open", true);
  if (isNewEntry && (answer.url ?? url) !== here()) {
    rememberPlace();
    history.pushState({}, "", answer.url ?? url);
  } else if (answer.url) {
    history.replaceState(history.state, "", answer.url);
  }
  if (!fields) main.replaceChildren(screen);
  else main.querySelector("#results").replaceChildren(...(screen.querySelector("#results") ?? screen).childNodes);
  if (document.activeElement === document.body) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
  markSection();
  return true;
}

async function open(url) {
  clearTimeout(typingTimer);
  lastFilter = null;
  if (!(await show(url, { isNewEntry: true }))) return;
  const wanted = main.querySelector("[data-wanted]");
  scrollTo(0, 0);
  (wanted ?? main).focus({ preventScroll: true });
  if (wanted) (wanted.querySelector("mark") ?? wanted).scrollIntoView({ block: wanted.querySelector("mark") ? "center" : "start" });
}

// After the back button, or a reload.
async function restore() {
  clearTimeout(typingTimer);
  clearTimeout(scrollTimer);
  lastFilter = null;
  const { scroll = 0, focused = "" } = history.state ?? {};
  if (!hasUnsavedText) dialog.close();
  if (!(await show(here()))) return;
  scrollTo(0, scroll);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function rememberPlace() {
  clearTimeout(scrollTimer);
  history.replaceState({ scroll: scrollY, focused: document.activeElement.id }, "");
}

function filter(control) {
  const isNewEntry = lastFilter !== control.id || control.tagName === "SELECT";
  lastFilter = control.id;
  if (!control.form.checkValidity()) return; // such as a date that is half typed
  show(location.pathname, { fields: new FormData(control.form), isNewEntry }).then((isShown) => {
    if (isShown) document.querySelector("#summary").textContent = main.querySelector("[data-summary]")?.textContent ?? "";
  });
}

function markSection() {
  const section = "/" + location.pathname.split("/")[1].replace("graph", "overview");
  for (const link of document.querySelectorAll(".side nav a")) {
    link.ariaCurrent = link.pathname === section ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · memseal`;
  }
}

// Actions

async function act(form, button) {
  if (isActing) return;
  isActing = true;
  form.ariaBusy = "true";
  try {
    const action = button?.dataset.action ?? form.dataset.action;
    const from = here();
    const answer = await post("/do", [...new FormData(form), ["action", action], ["url", from]]);
    if (answer.error) await showError(form, answer.error);
    else if (answer.dialog) showDialog(answer.dialog);
    else {
      dialog.close();
      await show(here() === from ? answer.url : here());
      showNotice(answer.notice);
    }
  } finally {
    isActing = false;
    form.ariaBusy = null;
  }
}

// A form in which something was typed stays as it is. Any other error may come of a screen that is out of date.
async function showError(form, html) {
  const place = form.isConnected && form.querySelector("[data-error]");
  if (place) return place.replaceChildren(parsed(html));
  if (!form.querySelector(":checked")) await show(here());
  showNotice(`<div class="notice" data-stays>${html}<button data-close>Dismiss</button></div>`);
}

function showNotice(html) {
  clearTimeout(noticeTimer);
  notices.replaceChildren(parsed(html));
  if (!notices.querySelector("[data-stays]")) noticeTimer = setTimeout(() => notices.replaceChildren(), NOTICE_MS);
}

function showDialog(html) {
  dialog.replaceChildren(parsed(html));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus]")?.focus();
}

function selectedIn(turn) {
  const selection = getSelection();
  return selection.containsNode(turn, true) ? selection.toString().trim() : "";
}

function countTicks(changed) {
  const all = main.querySelector("#tick-all");
  const ticks = [...main.querySelectorAll(".rows [type=checkbox]")];
  if (changed === all) for (const tick of ticks) tick.checked = all.checked;
  const count = ticks.filter((tick) => tick.checked).length;
  all.checked = count === ticks.length;
  all.indeterminate = count > 0 && !all.checked;
  main.querySelector("#ticked").textContent = `${count} chosen`;
}

// Events

function onLink(event) {
  const url = event.target.closest("a")?.getAttribute("href");
  if (!url || event.button > 1) return;
  event.preventDefault();
  // A tab that the page opens itself gets a copy of the key.
  if (event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey) window.open(url);
  else open(url);
}

page.addEventListener("auxclick", onLink);
page.addEventListener("click", (event) => {
  // The second half of a double click would land on the next candidate, or on a question that has just appeared.
  if (event.detail > 1 && event.target.closest("form button")) return event.preventDefault();
  onLink(event);
  if (event.target.closest("dialog [data-close]")) dialog.close();
  else if (event.target.closest("[data-close]")) notices.replaceChildren();
});

page.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.elements.passage) form.elements.passage.value = selectedIn(form.closest(".turn"));
  if (!form.matches("[data-filter]")) act(form, event.submitter);
});

page.addEventListener("input", ({ target }) => {
  if (dialog.contains(target)) hasUnsavedText ||= target.matches("textarea");
  else if (target.matches(".tick input")) countTicks(target);
  else if (target.form?.matches("[data-filter]")) {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(filter, target.tagName === "SELECT" ? 0 : TYPING_PAUSE_MS, target);
  }
});

dialog.addEventListener("cancel", (event) => {
  if (hasUnsavedText && !confirm("Discard what you have typed?")) event.preventDefault();
});
dialog.addEventListener("close", () => {
  if (dialog.open) return; // another has opened already
  dialog.replaceChildren();
  hasUnsavedText = false;
});

addEventListener("keydown", (event) => {
  const { target, key } = event;
  // Enter on a tick would press the first button beside it.
  if (key === "Enter" && target.matches(".tick input")) return event.preventDefault();
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) return target.form.requestSubmit();
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select");
  if (isTyping || dialog.open || event.repeat || event.altKey || main.ariaBusy) return;
  const pressed = (event.ctrlKey || event.metaKey ? "control+" : "") + key.toLowerCase();
  const control = [...page.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === pressed);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

document.querySelector("#skip").addEventListener("click", () => main.focus());
document.querySelector("#lock").addEventListener("click", () => post("/lock"));
document.querySelector("#theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  sessionStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
});

for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, tellOfActivity, { passive: true });
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberPlace, TYPING_PAUSE_MS);
});
addEventListener("popstate", restore);
addEventListener("beforeunload", (event) => {
  rememberPlace();
  if (hasUnsavedText) event.preventDefault();
});
addEventListener("unhandledrejection", (event) => event.reason instanceof Shut && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || pulse());

// The start

if (root.dataset.key) {
  sessionStorage.setItem("key", root.dataset.key);
  history.replaceState(null, "", "/memories");
}
delete root.dataset.key;
if (sessionStorage.getItem("theme")) root.dataset.theme = sessionStorage.getItem("theme");
history.scrollRestoration = "manual";
setInterval(pulse, PULSE_MS);
await post("/active").then(() => {
  page.hidden = false;
  return restore();
}, () => {});
