// Pages are whole without this, but for the tablet. It keeps them fresh and their forms in place.
"use strict";

const ARM_MS = 700;
const RETRY_MS = 1500;
const main = () => document.querySelector("main");
const all = (selector) => [...main().querySelectorAll(selector)];
const stateOf = (element) => element.dataset.state ?? element.innerHTML;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let shown = stateOf(main());
let pressedAt = 0; // A button that is replaced under a finger would lose its tap.
let turn = 0; // A poll's reply is dropped if a form has been sent meanwhile.
let deadline = null;
let polling = null;
const outbox = []; // Forms that the server has yet to answer, in the order pressed.

const isPressed = () => Date.now() - pressedAt < 1000;

// Null if solscreen did not answer.
async function load(url, options, patienceMs) {
  try {
    const signal = AbortSignal.timeout?.(patienceMs);
    const response = await fetch(url, { ...options, signal, headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.querySelector("main") && { page, status: response.status };
  } catch {
    return null;
  }
}

function sayOffline(text) {
  const banner = document.getElementById("offline");
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
}

// It stays until it is dismissed.
function sayUnsent(text) {
  const banner = document.getElementById("unsent");
  banner.firstChild.textContent = text;
  banner.hidden = !text;
}

function show(page, anchorId) {
  const fresh = page.querySelector("main");
  const guided = "state" in fresh.dataset;
  const stays = "stays" in fresh.dataset && shown.split(" ")[0] === fresh.dataset.state.split(" ")[0];
  const isNewScreen = guided && !stays;
  const open = isNewScreen ? [] : all("details[id][open]").map((details) => details.id);
  const focused = document.activeElement?.id;
  const anchorTop = () => document.getElementById(anchorId)?.getBoundingClientRect().top;
  const topBefore = anchorTop();
  shown = stateOf(fresh);
  document.title = page.title;
  keepPlaces(main().querySelector("[data-keeps-places]"), fresh.querySelector("[data-keeps-places]"));
  main().replaceWith(fresh);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  if (isNewScreen) scrollTo(0, 0);
  else scrollBy(0, anchorTop() - topBefore || 0);
  (isNewScreen ? fresh.querySelector("h1") : document.getElementById(focused))?.focus({ preventScroll: true });
  begin();
}

// A list that closed up after each label would put another photograph under the next tap.
function keepPlaces(list, freshList) {
  if (!list || !freshList) return;
  const byForm = (each) => [...each.children].map((item) => [item.querySelector("form").action, item]);
  freshList.replaceChildren(...new Map([...byForm(list), ...byForm(freshList)]).values());
}

function begin() {
  // The second half of a double tap must not answer the next screen.
  if (main().querySelector("[data-armed]")) {
    const controls = all("button");
    for (const control of controls) control.disabled = true;
    setTimeout(() => controls.forEach((control) => (control.disabled = false)), ARM_MS);
  }
  if (deadline !== null) navigator.vibrate?.(300);
  setClock(main());
  paintTablet();
  pollLater();
}

function pollLater() {
  clearTimeout(polling);
  if (main().dataset.poll) polling = setTimeout(() => refresh().finally(pollLater), main().dataset.poll);
}

// The server keeps the time, so a locked screen or a wrong clock on the phone changes nothing.
function setClock(element) {
  const left = element.querySelector("[data-left]")?.dataset.left;
  deadline = left === undefined ? null : Date.now() + 1000 * left;
  tick();
}

function tick() {
  const clock = main().querySelector("[data-left]");
  if (!clock || deadline === null) return;
  const left = Math.max(0, Math.ceil((deadline - Date.now()) / 1000));
  clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  const bar = main().querySelector("progress");
  bar.value = bar.max - left;
}

async function refresh() {
  if (outbox.length || document.hidden || !main().dataset.poll) return;
  const mine = ++turn;
  const reply = await load(location.href, {}, 10000);
  if (mine !== turn) return;
  sayOffline(reply ? "" : "No connection to solscreen, so this screen may be out of date. Trying again…");
  if (!reply || isPressed()) return;
  if (stateOf(reply.page.querySelector("main")) !== shown) show(reply.page);
  else setClock(reply.page);
}

// data-resend names what a form sends, if a repeat or a delay can do no harm.
// data-several: its buttons may be pressed one after another. data-urgent: it waits for no other.
async function send(form, submitter) {
  const several = "several" in form.dataset;
  const key = form.action + (several ? ` ${submitter?.id || submitter?.value}` : "");
  if (outbox.some((entry) => entry.key === key)) return;
  const data = new FormData(form);
  if (submitter?.name) data.set(submitter.name, submitter.value);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  const entry = { key, form, submitter, body, before: "urgent" in form.dataset ? null : outbox.at(-1)?.done };
  turn++;
  outbox.push(entry);
  setBusy(entry, true);
  if (submitter?.dataset.label) markLabel(form, submitter);
  if (entry.before) noteOutbox();
  await (entry.done = deliver(entry));
}

// Resolves to the refusals that no page has shown yet.
async function deliver(entry) {
  const { form, body } = entry;
  const refusals = (await entry.before) ?? [];
  const post = () => load(form.action, { method: "POST", body }, "urgent" in form.dataset ? 30000 : 180000);
  let reply;
  while (!(reply = await post()) && form.dataset.resend) {
    sayOffline(`No connection. Your ${form.dataset.resend} has not been sent yet. Keep this page open, and it will be.`);
    noteOutbox();
    await pause(RETRY_MS);
  }
  if (reply) sayOffline("");
  if (!reply || reply.status >= 500) sayUnsent(unsentText(form));
  while (isPressed()) await pause(50);
  outbox.splice(outbox.indexOf(entry), 1);
  noteOutbox();
  setBusy(entry, false);
  if (!reply) return refusals;
  if (outbox.some((other) => other.before === entry.done)) {
    return reply.status < 400 ? refusals : [...refusals, reply.page.querySelector("main :is([role=alert], [role=status])")];
  }
  const page = reply.page.querySelector("main");
  page.prepend(...refusals.filter(Boolean));
  show(reply.page, entry.submitter?.id);
  if (refusals.length) scrollTo(0, 0);
  return [];
}

function unsentText({ dataset }) {
  const what = dataset.resend ? `Your ${dataset.resend}` : "What you pressed";
  return dataset.unsent ?? `${what} may not have been recorded. Check that before you go on.`;
}

// For the next page to report, if this one is left with something unsent.
function noteOutbox() {
  if (outbox.length) sessionStorage.setItem("unsent", unsentText(outbox[0].form));
  else sessionStorage.removeItem("unsent");
}

function setBusy({ form, submitter }, busy) {
  for (const each of [form, submitter]) busy ? each?.setAttribute("aria-busy", "true") : each?.removeAttribute("aria-busy");
  form.querySelector("[data-sending]")?.toggleAttribute("hidden", !busy);
  for (const file of form.querySelectorAll("[type=file]")) file.value = "";
  // What has been sent must not be changed on the screen.
  const part = "several" in form.dataset && submitter?.name ? submitter.parentNode : form;
  for (const field of part.querySelectorAll("input")) field.readOnly = busy;
}

function markLabel(form, chosen) {
  const label = chosen.value;
  for (const button of form.querySelectorAll("[data-label]")) {
    const pressed = button.dataset.label === label;
    button.setAttribute("aria-pressed", pressed);
    button.value = pressed ? "none" : button.dataset.label;
  }
}

// The tablet confirms a background only once it is on the screen, with nothing over it.
async function paintTablet() {
  const slider = document.getElementById("pitch");
  if (!slider) return;
  slider.value = localStorage.getItem("pitch") ?? slider.value;
  document.documentElement.style.setProperty("--pitch", `${slider.value}px`);
  const form = document.getElementById("shown");
  const isLit = () => document.documentElement.classList.contains("lit") && !document.hidden;
  while (form?.isConnected) {
    await new Promise(requestAnimationFrame);
    const wasLit = isLit();
    await pause(400);
    if (wasLit && isLit() && form.isConnected) await send(form);
  }
}

document.addEventListener("submit", (event) => {
  if (!("inPlace" in event.target.dataset)) return;
  event.preventDefault();
  send(event.target, event.submitter);
});

document.addEventListener("change", (event) => {
  if ("sends" in event.target.dataset && event.target.files.length) send(event.target.form);
});

// A confirmation holds only for the volume that it names.
document.addEventListener("input", ({ target }) => {
  for (const each of all("[data-confirms]")) {
    if (each.dataset.confirms === target.name) each.hidden = target.value !== target.defaultValue;
  }
});

document.addEventListener("input", (event) => {
  if (event.target.id !== "pitch") return;
  localStorage.setItem("pitch", event.target.value);
  document.documentElement.style.setProperty("--pitch", `${event.target.value}px`);
  main().classList.add("checked");
});

document.addEventListener("click", (event) => {
  if ("dismiss" in event.target.dataset) sayUnsent("");
  if (!("light" in event.target.dataset)) return;
  const lit = document.documentElement.classList.toggle("lit");
  main().classList.toggle("checked", main().dataset.background === "checked");
  if (lit) {
    document.documentElement.requestFullscreen?.().catch(() => {});
    navigator.wakeLock?.request("screen").catch(() => {}); // Only over HTTPS.
  }
});

addEventListener("pointerdown", () => (pressedAt = Date.now()));
for (const end of ["click", "pointercancel"]) addEventListener(end, () => (pressedAt = 0));
addEventListener("beforeunload", (event) => sessionStorage.getItem("unsent") && event.preventDefault());
document.addEventListener("visibilitychange", refresh);
addEventListener("pageshow", (event) => event.persisted && refresh());
setInterval(tick, 250);
sayUnsent(sessionStorage.getItem("unsent") ?? "");
noteOutbox();
begin();
