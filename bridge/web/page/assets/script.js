// Every page works without this script. It keeps the chat up to date, and shows that a slow page is on its way.
"use strict";

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Other ports of this machine get the cookie too, but not this key. Once amux has it, a form counts only with it.
localStorage.key ??= crypto.randomUUID();
addEventListener("formdata", (event) => event.target.method === "post" && event.formData.set("key", localStorage.key));
fetch("/key", { method: "POST", body: new URLSearchParams({ key: localStorage.key }), keepalive: true }).catch(() => {});

function showLoading(event) {
  if (!event.defaultPrevented) document.body.classList.add("loading");
}
addEventListener("submit", showLoading);
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([download], [href*='#'])");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) showLoading(event);
});
addEventListener("pageshow", () => document.body.classList.remove("loading"));

if (byId("editor")) guardEditor(byId("editor"));
if (byId("chat")) runChat(byId("chat"), byId("composer"));

// guardEditor has the browser ask before what was typed is left behind.
function guardEditor(form) {
  const typed = form.elements.typed;
  let sent = false;
  form.addEventListener("submit", () => (sent = true));
  addEventListener("beforeunload", (event) => {
    if (sent || (typed.value === typed.defaultValue && !("unsaved" in form.dataset))) return;
    event.preventDefault();
    document.body.classList.remove("loading");
  });
  typed.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

function runChat(chat, composer) {
  const { text, files, about } = composer.elements;
  const log = byId("log");
  // A preview takes the place of the one on the screen only in the tab that asked for it. latest numbers the
  // one that waits, and askedAfter the one that did when this tab sent a message that is yet to be answered.
  let latest = byId("review").dataset.preview;
  let askedAfter = chat.dataset.busy === "true" ? latest : null;
  let sending = 0;
  let holds = 0;

  // alertOf shows one of the composer's alerts, or none.
  function alertOf(id) {
    for (const alert of composer.querySelectorAll(".alert")) alert.hidden = alert.id !== id;
  }

  async function send(form) {
    const body = form === composer ? new FormData(form) : new URLSearchParams(new FormData(form));
    if (form === composer) {
      if (!text.value.trim() && !files.files.length) return;
      if ([...files.files].reduce((sum, file) => sum + file.size, 0) > composer.dataset.most) return alertOf("too-large");
    }
    askedAfter ??= latest;
    sending++;
    text.readOnly = form === composer;
    enableReview();
    try {
      const reply = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/plain" } });
      if (!reply.ok) byId("refused").textContent = await reply.text();
      alertOf(reply.ok ? "" : reply.status === 401 ? "locked" : "refused");
      if (reply.ok && form === composer) {
        text.value = files.value = byId("chosen").textContent = sessionStorage.draft = "";
      }
      if (reply.ok && reply.redirected) location.assign(reply.url); // /edit leads to the editor
      log.scrollTop = log.scrollHeight;
    } catch {
      alertOf("offline");
    }
    sending--;
    text.readOnly = false;
    poke();
  }

  // enableReview lets the review be answered only while nothing else is under way.
  function enableReview() {
    const wait = sending + holds > 0 || chat.dataset.busy === "true" || byId("review").classList.contains("stale");
    for (const control of byId("review").querySelectorAll(".actions button, .range input")) control.disabled = wait;
  }

  async function holdReview(until) {
    holds++;
    await until;
    holds--;
    enableReview();
  }

  async function fetchPart(url, signal) {
    const reply = await fetch(url, { signal });
    if (reply.status === 205) location.reload(); // another amux is answering now
    if (reply.status !== 200) throw reply;
    const holder = document.createElement("template");
    holder.innerHTML = await reply.text();
    return holder.content.firstElementChild;
  }

  async function apply(changes) {
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    for (const part of [...changes.children]) {
      const old = byId(part.id);
      if (!old) byId("messages").append(part);
      else if (!old.isEqualNode(part)) old.replaceWith(part);
    }
    const idle = changes.dataset.busy === "false" && !sending;
    await applyReview(changes.dataset, idle);
    Object.assign(chat.dataset, { version: changes.dataset.version, busy: changes.dataset.busy });
    if (idle) askedAfter = null;
    enableReview();
    if (atEnd) log.scrollTop = log.scrollHeight;
  }

  async function applyReview(now, idle) {
    const old = byId("review");
    latest = now.preview;
    if (old.dataset.review === now.review) {
      if (idle) byId("hunks")?.reset(); // a part was refused, so the whole still waits
      return;
    }
    const isOther = now.preview !== old.dataset.preview;
    if (isOther && now.waiting === "true" && (askedAfter === null || askedAfter === now.preview)) return old.classList.add("stale");
    const next = await fetchPart("/review");
    if (next.dataset.preview !== now.preview) return; // the next change brings a later one
    const hadFocus = old.contains(document.activeElement) || document.activeElement === document.body;
    const [top, isPart] = [old.scrollTop, !!old.querySelector(".range input:not(:checked)")];
    old.replaceWith(next);
    about.value = next.querySelector("#hunks [name=about]")?.value ?? "";
    if (hadFocus) (next.hidden ? text : next).focus({ preventScroll: true });
    if (isPart) next.scrollTop = top;
    else if (!next.hidden) next.scrollIntoView();
    if (isOther) holdReview(pause(800)); // or the second half of a double click would answer it
  }

  // follow asks for each change in turn. poke has it ask again at once, and not wait for a change.
  let asking = new AbortController();
  const poke = () => asking.abort();
  async function follow() {
    for (let wait = false; ; ) {
      asking = new AbortController();
      if (document.hidden) { // a browser has only a few connections for all its tabs
        await new Promise((resolve) => asking.signal.addEventListener("abort", resolve));
        wait = false;
        continue;
      }
      try {
        await apply(await fetchPart(`/changes?since=${chat.dataset.version}${wait ? "&wait" : ""}`, asking.signal));
        byId("offline").hidden = byId("locked").hidden = true;
        await pause(50);
        wait = !asking.signal.aborted;
      } catch (problem) {
        wait = false;
        if (asking.signal.aborted) continue;
        alertOf(problem.status === 401 ? "locked" : "offline");
        await pause(1000);
      }
    }
  }

  chat.addEventListener("submit", (event) => {
    if (event.target.action.endsWith("/prefer")) return;
    event.preventDefault();
    if (event.target !== composer || !text.readOnly) send(event.target);
  });
  chat.addEventListener("change", (event) => {
    if (event.target === files) byId("chosen").textContent = [...files.files].map((file) => file.name).join(", ");
    else if (event.target.form?.id === "hunks") send(event.target.form);
  });
  chat.addEventListener("click", (event) => {
    if (!event.target.closest("a[href='/#review']")) return;
    event.preventDefault();
    location.reload();
  });
  text.addEventListener("keydown", (event) => {
    // Enter also ends a word in a Chinese input method, which Safari reports only as key 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  text.addEventListener("input", () => (sessionStorage.draft = text.value));
  document.addEventListener("visibilitychange", poke);

  text.value = sessionStorage.draft ?? "";
  log.scrollTop = log.scrollHeight;
  if (byId("review").hidden) text.focus({ preventScroll: true });
  else byId("review").scrollIntoView();
  enableReview();
  follow();
}
