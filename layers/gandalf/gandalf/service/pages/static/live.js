// Keeping a page current: a running audit at each of its events, a dashboard every few minutes.

const RETRY_MS = 2000;
const runningAudit = () => byId("live")?.dataset.events;
let stream;
let retryTimer;

function followAudit() {
  const address = runningAudit();
  if (stream && address && stream.url.endsWith(address)) return;
  hangUp();
  if (!address) return;
  const source = (stream = new EventSource(address));
  let answered = false;
  source.addEventListener("open", () => (answered = true));
  // Each reply of the stream ends, which a browser counts as an error before it reconnects.
  source.addEventListener("error", () => {
    if (!answered) {
      hangUp();
      retryIn(RETRY_MS);
    }
    answered = false;
  });
  source.addEventListener("done", hangUp);
  for (const name of ["status", "progress", "done"]) source.addEventListener(name, catchUp);
  retryIn(SILENCE_MS);
}

function hangUp() {
  stream?.close();
  stream = null;
}

// Drawing the audit again opens a new stream, if it still runs.
function retryIn(milliseconds) {
  clearTimeout(retryTimer);
  retryTimer = setTimeout(() => {
    hangUp();
    catchUp();
  }, milliseconds);
}

let drawing = false;
let behind = false;

// Events come in bursts. One redraw runs at a time, and one more follows if any came meanwhile.
async function catchUp() {
  behind = true;
  if (drawing) return;
  drawing = true;
  while (behind && runningAudit()) {
    behind = false;
    // A redraw now would supersede the page that a form is waiting for, or bring the last audit back over it.
    if (document.querySelector("form[aria-busy]")) hangUp();
    else await redraw("live", location.href).catch(showReconnecting);
  }
  drawing = false;
  if (runningAudit()) retryIn(stream ? SILENCE_MS : RETRY_MS);
}

function showReconnecting() {
  hangUp();
  byId("reconnecting")?.removeAttribute("hidden");
}

// It counts on from the service's figure, since the reader's clock may be wrong.
function showElapsed() {
  const timer = byId("elapsed");
  if (!timer) return;
  timer.dataset.origin ??= Date.now() - 1000 * timer.dataset.seconds;
  const seconds = Math.round((Date.now() - timer.dataset.origin) / 1000);
  timer.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

// The last verdict says nothing of the text that was just refused.
document.addEventListener("refused", ({ target: form }) => {
  if (!form.matches(".manual") || !byId("outcome")) return;
  byId("live").replaceWith(byId("idle").content.cloneNode(true));
  history.replaceState(null, "", form.action);
});

function refresh() {
  const inUse = document.querySelector("dialog[open], :popover-open, .switcher[open], form[aria-busy]");
  if (!inUse) redraw("app", location.href).catch((error) => toast(error.message));
}

for (const keepCurrent of [followAudit, showElapsed]) {
  document.addEventListener("drawn", keepCurrent);
  keepCurrent();
}
setInterval(showElapsed, 1000);
if (byId("app")?.dataset.refresh) setInterval(refresh, 1000 * byId("app").dataset.refresh);
