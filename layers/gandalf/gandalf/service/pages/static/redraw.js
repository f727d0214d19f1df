// The server renders everything. This fetches a page and puts one region of it in place of the old one.

// What the service's Lambda can be sent, once base64 has added its third.
const MAX_BODY_BYTES = 4_000_000;
const TOAST_MS = 4000;
// The HTTP API hangs up after 30 seconds, so a longer silence is a dead connection.
const SILENCE_MS = 35_000;
const messages = document.body.dataset;
const byId = (id) => document.getElementById(id);
let toastTimer;
let latestRequest = 0;

function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), TOAST_MS);
}

async function load(address, body) {
  if (body?.toString().length > MAX_BODY_BYTES) throw new Error(messages.tooLarge);
  const unanswered = () => Promise.reject(new Error(messages.offline));
  const options = body ? { method: "POST", body } : { signal: AbortSignal.timeout(SILENCE_MS) };
  const response = await fetch(address, options).catch(unanswered);
  const page = new DOMParser().parseFromString(await response.text().catch(unanswered), "text/html");
  if (!response.ok) throw new Error(page.getElementById("cause")?.textContent ?? messages.offline);
  if (page.getElementById("login")) {
    if (!body) location.reload();
    throw new Error(messages.loggedOut);
  }
  return page;
}

async function redraw(region, address, body) {
  const request = ++latestRequest;
  const page = await load(address, body);
  // A page that was asked for before a later one, or before a write ended, is out of date.
  if (body) latestRequest++;
  else if (request !== latestRequest) return;
  const next = page.getElementById("app").dataset.address;
  const samePage = new URL(next, location).pathname === location.pathname;
  if (!samePage) return location.assign(next);
  if (next !== location.pathname + location.search) history.replaceState(null, "", next);
  swap(page.getElementById(region) ? region : "app", page);
  const confirmation = page.getElementById("toast").textContent;
  if (confirmation) toast(confirmation);
}

// What was unfolded stays so, and the focus stays where it was.
function swap(region, page) {
  const [old, fresh] = [byId(region), page.getElementById(region)];
  old.querySelector("dialog[open]")?.close();
  const focused = old.contains(document.activeElement) && document.activeElement;
  for (const fold of old.querySelectorAll("details[id]")) page.getElementById(fold.id)?.toggleAttribute("open", fold.open);
  old.replaceWith(fresh);
  if (focused) (byId(focused.id) ?? byId("main")).focus({ preventScroll: true });
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  document.dispatchEvent(new Event("drawn"));
}

// A refusal is shown in the form, which keeps what was typed.
function refuse(form, text) {
  const refusal = form.querySelector(".refusal");
  if (refusal) refusal.textContent = text;
  else toast(text);
  form.dispatchEvent(new Event("refused", { bubbles: true }));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.swap) return;
  event.preventDefault();
  if (form.ariaBusy && form.method === "post") return;
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  form.querySelector(".refusal")?.replaceChildren();
  form.ariaBusy = "true";
  try {
    if (form.method === "post") await redraw(form.dataset.swap, form.action, fields);
    else await redraw(form.dataset.swap, `${form.action}?${fields}`);
    if (form.isConnected) byId(form.dataset.swap).scrollIntoView({ block: "nearest" });
  } catch (error) {
    refuse(form, error.message);
  }
  form.ariaBusy = null;
});

document.addEventListener("change", (event) => event.target.closest("[data-filters]")?.requestSubmit());

// A filter can be chosen before this script has arrived.
const isChanged = (select) => select.value !== (select.querySelector("[selected]")?.value ?? "");
[...document.querySelectorAll("[data-filters] select")].find(isChanged)?.form.requestSubmit();

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  redraw(link.dataset.swap, link.href).catch((error) => toast(error.message));
});

if (byId("toast")?.textContent) toast(byId("toast").textContent);
