// Filling and emptying forms: from a file, from a login link, and when a dialog is cancelled.

// What a person typed is kept. What the last file put there is replaced.
function suggest(field, value) {
  if (!field.value.trim() || field.value === field.dataset.suggested) field.value = field.dataset.suggested = value;
}

// A FileReader honours a byte order mark, so a diff that PowerShell saved as UTF-16 reads as any other.
document.addEventListener("change", ({ target: picker }) => {
  const file = picker.dataset.fills && picker.files[0];
  if (!file) return;
  const fields = picker.form.elements;
  picker.value = "";
  if (file.size > MAX_BODY_BYTES) return refuse(picker.form, messages.tooLarge);
  picker.form.querySelector(".refusal").replaceChildren();
  const reader = new FileReader();
  reader.onload = () => {
    const isDiff = /\.(diff|patch)$/i.test(file.name) || /^diff --git /.test(reader.result);
    fields[picker.dataset.fills].value = reader.result;
    fields.kind.value = isDiff ? "diff" : "content";
    if (!isDiff) suggest(fields.path, file.name);
    suggest(fields.title, file.name);
  };
  reader.readAsText(file);
});

// A link may end in `#token=…`. A browser sends a fragment to no server, and it is taken out of the history here.
if (location.hash.startsWith("#token=")) {
  const token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname + location.search);
  if (byId("login")) {
    byId("login").elements.token.value = token;
    byId("login").submit();
  }
}

// The event does not bubble.
document.addEventListener("close", ({ target: dialog }) => {
  dialog.querySelector("form")?.reset();
  dialog.querySelector(".refusal")?.replaceChildren();
}, { capture: true });
