// A page's text: times in the reader's zone, and copying.

function showLocalTimes() {
  const language = document.documentElement.lang;
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  for (const time of document.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = moment.toLocaleString(language, { ...style, year });
    time.title = moment.toLocaleString(language, { dateStyle: "full", timeStyle: "long" });
  }
}

document.addEventListener("drawn", showLocalTimes);
showLocalTimes();

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(byId(button.dataset.copy).textContent);
  toast(button.dataset.copied);
});
