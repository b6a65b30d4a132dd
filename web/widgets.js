// The parts that the views share.
import { ask, Failure } from "./api.js";
import { fill, focus, focusWithin, h, refocus } from "./dom.js";
import { count, datum, duration } from "./format.js";

const POLL_MILLISECONDS = 150;
const TOAST_MILLISECONDS = 4000;

/** @param {string} label @param {(event: Event) => unknown} onclick @param {import("./dom.js").Attributes} [more] */
export const button = (label, onclick, more = {}) =>
  h("button", { type: "button", onclick, ...more }, label);

/** @param {string} label */
export const submit = (label) => h("button", { class: "primary" }, label);

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) =>
  h("label", { class: "field" }, h("span", {}, label), control);

/** @param {string} label @param {HTMLInputElement} box */
export const tick = (label, box) => h("label", { class: "tick" }, box, label);

/** @param {string} label @param {string} [tone] */
export const badge = (label, tone = "") => h("span", { class: `badge ${tone}` }, label);

/** @param {(string | [string, string])[]} choices each a value, or a value and its label
 *  @param {string | null} chosen @param {import("./dom.js").Attributes} [more] */
export function select(choices, chosen, more = {}) {
  return h(
    "select",
    more,
    choices.map((choice) => {
      const [value, label] = typeof choice === "string" ? [choice, choice] : choice;
      return h("option", { value, selected: value === chosen }, label);
    }),
  );
}

/** @param {() => unknown} send @param {string} kind @param {...Child} children */
export function form(send, kind, ...children) {
  return h(
    "form",
    {
      class: kind,
      onsubmit: (/** @type {Event} */ event) => {
        event.preventDefault();
        send();
      },
    },
    children,
  );
}

/** @param {string} title @param {Child} tools @param {...Child} children */
export function card(title, tools, ...children) {
  return h(
    "section",
    { class: "card", "aria-label": title },
    h("div", { class: "card-head" }, h("h2", {}, title), h("div", { class: "tools" }, tools)),
    children,
  );
}

/** @param {string} title @param {...Child} children */
export const empty = (title, ...children) =>
  h("div", { class: "empty" }, h("h3", {}, title), children);

/** For a view whose section the project lacks. @param {string} title @param {string} why @param {string} example */
export const missingSection = (title, why, example) =>
  h(
    "div",
    { class: "page" },
    empty(title, h("p", {}, why), h("pre", { class: "example" }, example)),
  );

/** @param {string} sentence */
const capital = (sentence) => sentence.charAt(0).toUpperCase() + sentence.slice(1);

/** @param {string} tone @param {string} title @param {...Child} children */
export const banner = (tone, title, ...children) =>
  h(
    "div",
    { class: `banner ${tone}`, role: tone === "bad" ? "alert" : "status" },
    h("strong", {}, title),
    children,
  );

/** @param {unknown} error @param {boolean} [isDraft] then its place is in no file yet */
export function problem(error, isDraft = false) {
  if (!(error instanceof Failure)) throw error;
  return banner(
    "bad",
    capital(error.message),
    !isDraft && error.place && h("code", {}, error.place),
    error.hint && h("span", {}, `Hint: ${error.hint}`),
  );
}

/** @param {string[] | undefined} lines */
export const notes = (lines) =>
  !!lines?.length &&
  h(
    "ul",
    { class: "notes" },
    lines.map((line) => h("li", {}, line)),
  );

/** A title that starts with ">" is that of figures. @param {string[]} titles @param {Child[][]} rows */
export function table(titles, rows) {
  const kinds = titles.map((title) => (title.startsWith(">") ? "figure" : null));
  return grid(
    titles.map((title, i) => h("th", { scope: "col", class: kinds[i] }, title.replace(/^>/, ""))),
    rows.map((row) => row.map((cell, i) => h("td", { class: kinds[i] }, cell))),
  );
}

/** @param {Child[]} heads @param {Child[][]} rows @param {string} [kind] */
export const grid = (heads, rows, kind = "") =>
  h(
    "div",
    { class: "scroll", tabindex: 0 },
    h(
      "table",
      { class: kind },
      h("thead", {}, h("tr", {}, heads)),
      h(
        "tbody",
        {},
        rows.map((row) => h("tr", {}, row)),
      ),
    ),
  );

/** @param {Rows} result */
export const rowsTable = (result) =>
  grid(
    result.columns.map((name) => h("th", { scope: "col" }, name)),
    result.rows.map((row) => row.map((value) => h("td", {}, datum(value)))),
    "data",
  );

let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  const element = /** @type {HTMLElement} */ (document.getElementById("toast"));
  fill(element, message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), TOAST_MILLISECONDS);
}

/** @param {string[]} names @param {(name: string) => unknown} choose @param {string} label */
export function tabs(names, choose, label) {
  /** @param {string} chosen */
  const draw = (chosen) =>
    fill(
      list,
      names.map((name, i) =>
        button(
          name,
          () => {
            pick(name);
            focus(list, "[aria-selected=true]");
          },
          {
            role: "tab",
            "data-focus": name === chosen ? "tab" : null,
            "aria-selected": name === chosen,
            tabindex: name === chosen ? 0 : -1,
            onkeydown: (/** @type {KeyboardEvent} */ event) => {
              const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
              if (step) pick(names[(i + step + names.length) % names.length]);
            },
          },
        ),
      ),
    );
  /** @param {string} name */
  const pick = (name) => {
    draw(name);
    choose(name);
  };
  const list = h("div", { class: "tabs", role: "tablist", "aria-label": label });
  draw(names[0]);
  return { element: list, choose: pick };
}

/** A modal form, which closes once `send` succeeds.
 *  @param {string} title @param {string} action @param {() => Promise<unknown>} send @param {...Child} children */
export function dialog(title, action, send, ...children) {
  const outcome = h("div");
  const confirm = submit(action);
  const attempt = async () => {
    confirm.disabled = true;
    await send().then(
      () => element.close(),
      (error) => fill(outcome, problem(error, true)),
    );
    confirm.disabled = false;
  };
  /** @type {HTMLDialogElement} */
  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    form(
      attempt,
      "stack",
      h("h2", {}, title),
      children,
      outcome,
      h(
        "div",
        { class: "tools end" },
        button("Cancel", () => element.close()),
        confirm,
      ),
    ),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/** @param {string} name @param {() => Promise<unknown>} replace */
export const confirmReplacing = (
  name,
  replace,
  why = "It has changed in the project file since this page read it.",
) => dialog(`Replace ${name}?`, "Replace", replace, h("p", {}, why));

/** @param {Results["progress"]} progress */
function progressText({ rows, total_rows: total, seconds }) {
  const rate = rows / Math.max(seconds, 0.001);
  return rows === 0
    ? ""
    : `${count(rows)} rows · ${count(rate)} a second` +
        (total > rows ? ` · ${duration((total - rows) / rate)} left` : "");
}

/** The requests that nothing but Cancel interrupts. */
const LASTING = new Set(["init", "migrate", "verify", "transform", "load"]);

/** @type {WeakMap<HTMLElement, {name: string, focused: string | null}>} */
const running = new WeakMap();

/**
 * Shows a request's progress in `place`, with a way to cancel it, and then what `show` makes of
 * its result, or its error. A place runs one request at a time: a new one cancels the one before
 * it, or is dropped if that is a lasting one.
 * @template {keyof Results} Name
 * @param {HTMLElement} place @param {string} doing @param {Name} name @param {object} body
 * @param {(result: Result<Name>) => Child} show @param {(error: Error) => Child} [showError]
 */
export async function work(place, doing, name, body, show, showError = problem) {
  const earlier = running.get(place);
  if (earlier && LASTING.has(earlier.name)) return;
  const job = crypto.randomUUID();
  const mine = { name, focused: earlier?.focused ?? null };
  running.set(place, mine);
  const [step, figures, bar] = [
    h("strong", {}, doing),
    h("span", { class: "quiet" }),
    h("progress", { "aria-label": doing }),
  ];
  let isCancelled = false;
  const cancel = button("Cancel", () => (isCancelled = true));
  const panel = h("div", { class: "working" }, step, figures, cancel, bar);
  const timer = setInterval(async () => {
    const isMine = running.get(place) === mine;
    if (isMine && !panel.isConnected) {
      mine.focused ??= focusWithin(place);
      fill(place, panel);
    }
    // Cancelling is repeated, as the request may not have reached the server yet.
    const poll = isCancelled || !isMine ? "cancel" : "progress";
    const progress = await ask(poll, { job }).catch(() => null);
    if (!progress?.step) return;
    fill(step, capital(progress.step));
    fill(figures, progressText(progress));
    if (progress.total_rows > 0) bar.value = Math.min(1, progress.rows / progress.total_rows);
    else bar.removeAttribute("value");
  }, POLL_MILLISECONDS);
  place.setAttribute("aria-busy", "true");
  const draw = await ask(name, { ...body, job }).then(
    (result) => () => [show(result), notes(result.notes)],
    (error) => () => (isCancelled ? banner("warn", "Cancelled") : showError(error)),
  );
  clearInterval(timer);
  if (running.get(place) !== mine) return;
  running.delete(place);
  place.removeAttribute("aria-busy");
  fill(place, draw());
  if (mine.focused && document.activeElement === document.body) refocus(place, mine.focused);
}
