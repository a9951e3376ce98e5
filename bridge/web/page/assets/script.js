// Every page works without this script. It keeps the chat up to date, and shows that a slow page is on its way.
"use strict";

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Other ports of this machine get the cookie too, but not this key. Once amux has it, a form counts only with it.
localStorage.key ??= crypto.randomUUID();
addEventListener("formdata", (event) => event.target.method === "post" && event.formData.set("key", localStorage.key));
const post = (url, body) => fetch(url, { method: "POST", body, headers: { Accept: "text/plain" } });
const sendKey = () => post("/key", new URLSearchParams({ key: localStorage.key }));
sendKey().catch(() => {});

// A new Session drops the waiting preview, so its button asks first.
addEventListener("submit", (event) => {
  const { ask } = event.target.dataset;
  if (!ask || !document.querySelector(".waits") || confirm(ask)) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

addEventListener("submit", async ({ defaultPrevented, submitter }) => {
  if (defaultPrevented || !submitter) return;
  document.body.classList.add("loading");
  await pause(0); // until the browser has read the form
  submitter.disabled = true; // or a double click would send it twice
  await pause(3000);
  submitter.disabled = false;
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([download], [href*='#'])");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) document.body.classList.add("loading");
});
addEventListener("pageshow", () => document.body.classList.remove("loading"));

if (byId("editor")) guardEditor(byId("editor"));
if (byId("chat")) runChat(byId("chat"), byId("composer"));

// alertOf shows one of the alerts of the chat or the editor, or none.
function alertOf(id) {
  for (const alert of document.querySelectorAll("form .alert")) alert.hidden = alert.id !== id;
}

// accepted returns the reply to a request. If amux did not take that, it says why and returns nothing.
async function accepted(request) {
  document.body.classList.add("loading");
  try {
    const reply = await request;
    alertOf(reply.ok ? "" : reply.status === 401 ? "locked" : "refused");
    if (reply.ok) return reply;
    byId("refused").textContent = await reply.text();
  } catch {
    alertOf("unsent");
  } finally {
    document.body.classList.remove("loading");
  }
}

// update makes old the same as next. It keeps each node that has not changed, and so the reader's selection.
function update(old, next) {
  if (old.isEqualNode(next)) return;
  if (!old.cloneNode().isEqualNode(next.cloneNode())) return old.replaceWith(next);
  const [had, has] = [[...old.childNodes], [...next.childNodes]];
  has.forEach((child, i) => (had[i] ? update(had[i], child) : old.append(child)));
  for (const gone of had.slice(has.length)) gone.remove();
}

// guardEditor keeps what was typed on the screen until amux is there to take it, or the owner agrees to leave it.
function guardEditor(form) {
  const typed = form.elements.typed;
  let sent = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(await accepted(sendKey()))) return;
    sent = true;
    document.body.classList.add("loading");
    form.submit();
  });
  typed.addEventListener("input", () => (sent = false));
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
  // latest is the number of the newest preview that this tab has heard of.
  let latest = byId("review").dataset.preview;
  // askedAfter is what latest was when this tab sent a message, or null once that is answered.
  // Only a preview that comes in between may take the place of the one on the screen.
  let askedAfter = chat.dataset.busy === "true" ? latest : null;
  const sending = new Set(); // the forms that are on their way
  let holds = 0;
  let atEnd = true; // the log was scrolled to its end before it last changed
  const stayAtEnd = () => atEnd && (log.scrollTop = log.scrollHeight);

  async function send(form) {
    if (sending.has(form)) return;
    const typed = text.value;
    if (form === composer) {
      if (!text.value.trim() && !files.files.length) return;
      if ([...files.files].reduce((sum, file) => sum + file.size, 0) > composer.dataset.most) return alertOf("too-large");
    }
    askedAfter ??= latest;
    const fields = new FormData(form); // while its boxes are still enabled
    sending.add(form);
    enableReview();
    const reply = await accepted(post(form.action, form === composer ? fields : new URLSearchParams(fields)));
    sending.delete(form);
    if (reply && form === composer) {
      text.value = sessionStorage.draft = text.value.replace(typed, ""); // more may have been typed meanwhile
      files.value = byId("chosen").textContent = "";
    }
    if (reply?.redirected) location.assign(reply.url); // /edit leads to the editor
    // On a narrow screen, the log is above the review and the alerts are below it.
    if (!reply) composer.scrollIntoView({ block: "nearest" });
    else if (form.id !== "hunks") scrollTo(0, 0);
    log.scrollTop = log.scrollHeight;
    poke();
  }

  // enableReview lets the review be answered only while nothing else is under way.
  function enableReview() {
    const wait = sending.size + holds > 0 || chat.dataset.busy === "true" || byId("review").classList.contains("stale");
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
    atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    for (const part of [...changes.children]) {
      const old = byId(part.id);
      if (old) update(old, part);
      else byId("messages").append(part);
    }
    await applyReview(changes.dataset);
    Object.assign(chat.dataset, { version: changes.dataset.version, busy: changes.dataset.busy });
    // After a poke, these changes may be from before this tab's last message.
    if (changes.dataset.busy === "false" && !sending.size && !asking.signal.aborted) {
      askedAfter = null;
      byId("hunks")?.reset(); // if a box is still unticked, that was refused
    }
    enableReview();
    stayAtEnd();
  }

  async function applyReview(now) {
    const old = byId("review");
    latest = now.preview;
    if (old.dataset.review === now.review) return;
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
        byId("locked").hidden = problem.status !== 401;
        byId("offline").hidden = problem.status === 401;
        await pause(1000);
      }
    }
  }

  chat.addEventListener("submit", (event) => {
    if (event.target.action.endsWith("/prefer")) return;
    event.preventDefault();
    send(event.target);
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
  log.addEventListener("load", stayAtEnd, { capture: true }); // of a picture
  document.addEventListener("visibilitychange", poke);

  text.value = sessionStorage.draft ?? "";
  stayAtEnd();
  if (byId("review").hidden) text.focus({ preventScroll: true });
  enableReview();
  follow();
}
