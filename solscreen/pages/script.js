// Pages are whole without this, but for the tablet. It keeps them fresh and their forms in place.
"use strict";

const ARM_MS = 700;
const main = () => document.querySelector("main");
const all = (selector) => [...main().querySelectorAll(selector)];
const stateOf = (element) => element.dataset.state ?? element.innerHTML;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let shown = stateOf(main());
let sending = false;
let pressedAt = 0; // A button that is replaced under a finger would lose its tap.
let turn = 0; // A reply is dropped if a later request has gone out meanwhile.
let deadline = null;
let polling = null;

async function load(url, options, patienceMs) {
  const mine = ++turn;
  const offline = document.getElementById("offline");
  try {
    const signal = AbortSignal.timeout?.(patienceMs);
    const response = await fetch(url, { ...options, signal, headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    offline.hidden = Boolean(page.querySelector("main"));
    return mine === turn && offline.hidden ? page : null;
  } catch {
    offline.hidden = false;
    return null;
  }
}

function show(page) {
  const fresh = page.querySelector("main");
  const guided = "state" in fresh.dataset;
  const open = guided ? [] : all("details[id][open]").map((details) => details.id);
  const focused = document.activeElement?.id;
  const stays = "stays" in fresh.dataset && shown.split(" ")[0] === fresh.dataset.state.split(" ")[0];
  shown = stateOf(fresh);
  document.title = page.title;
  main().replaceWith(fresh);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  if (guided && !stays) scrollTo(0, 0);
  (guided ? fresh.querySelector("h1") : document.getElementById(focused))?.focus({ preventScroll: true });
  begin();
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
  if (sending || document.hidden || !main().dataset.poll) return;
  const page = await load(location.href, {}, 10000);
  if (!page || Date.now() - pressedAt < 1000) return;
  if (stateOf(page.querySelector("main")) !== shown) show(page);
  else setClock(page);
}

async function send(form, submitter) {
  if (sending) return;
  sending = true;
  const data = new FormData(form);
  if (submitter?.name) data.set(submitter.name, submitter.value);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  form.setAttribute("aria-busy", "true");
  form.querySelector("[data-sending]")?.removeAttribute("hidden");
  const page = await load(form.action, { method: "POST", body }, 180000);
  form.removeAttribute("aria-busy");
  form.querySelector("[data-sending]")?.setAttribute("hidden", "");
  for (const file of form.querySelectorAll("[type=file]")) file.value = "";
  sending = false;
  if (page) show(page);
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

document.addEventListener("input", (event) => {
  if (event.target.id !== "pitch") return;
  localStorage.setItem("pitch", event.target.value);
  document.documentElement.style.setProperty("--pitch", `${event.target.value}px`);
  main().classList.add("checked");
});

document.addEventListener("click", (event) => {
  if (!("light" in event.target.dataset)) return;
  const lit = document.documentElement.classList.toggle("lit");
  main().classList.toggle("checked", main().dataset.background === "checked");
  if (lit) {
    document.documentElement.requestFullscreen?.().catch(() => {});
    navigator.wakeLock?.request("screen").catch(() => {}); // Only over HTTPS.
  }
});

addEventListener("pointerdown", () => (pressedAt = Date.now()));
addEventListener("click", () => (pressedAt = 0));
document.addEventListener("visibilitychange", refresh);
addEventListener("pageshow", (event) => event.persisted && refresh());
setInterval(tick, 250);
begin();
