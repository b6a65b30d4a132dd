// Figures and values as people read them.
import { Digits } from "./api.js";
import { h } from "./dom.js";

const SHOWN_ITEMS = 2;
const SHOWN_CHARACTERS = 300;
const LINE_WIDTH = 36;

// Making a format costs far more than using one.
const ROUNDED = [2, 3].map(
  (digits) => new Intl.NumberFormat("en", { maximumSignificantDigits: digits }),
);

/** @param {number} number @param {2 | 3} [digits] */
export const rounded = (number, digits = 3) => ROUNDED[digits - 2].format(number);

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

export const brief = new Intl.NumberFormat("en", { notation: "compact" }).format;

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.001) return `${rounded(seconds * 1e6, 2)} µs`;
  return seconds < 1 ? `${rounded(seconds * 1e3, 2)} ms` : `${rounded(seconds)} s`;
}

/** @param {string} time */
export const moment = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

/** @param {unknown} value @returns {value is object} */
const isNested = (value) =>
  typeof value === "object" && value !== null && !(value instanceof Digits);

/** @param {unknown} value @returns {string} */
function json(value) {
  if (value instanceof Digits) return value.text;
  if (!isNested(value)) return JSON.stringify(value) ?? "null";
  if (Array.isArray(value)) return `[${value.map(json).join(", ")}]`;
  return `{${Object.entries(value)
    .map(([key, member]) => `${json(key)}: ${json(member)}`)
    .join(", ")}}`;
}

/** @param {unknown} value */
export const text = (value) => (typeof value === "string" ? value : json(value));

/** @param {string} whole */
const clipped = (whole) =>
  whole.length > SHOWN_CHARACTERS ? `${whole.slice(0, SHOWN_CHARACTERS)}…` : whole;

/** A cell's value. @param {unknown} value */
export function datum(value) {
  if (value === null || value === undefined) return h("span", { class: "null" }, "NULL");
  return h(
    "span",
    { class: typeof value === "number" || value instanceof Digits ? "number" : "" },
    clipped(text(value)),
  );
}

/** @param {unknown} value @param {string} margin @param {boolean} folds @returns {Child} */
function print(value, margin, folds) {
  if (!isNested(value)) {
    const kind = typeof value === "string" ? "string" : "literal";
    return h("span", { class: kind }, folds ? clipped(json(value)) : json(value));
  }
  const isList = Array.isArray(value);
  const entries = Object.entries(value);
  const isShort = entries.length < 8 && json(value).length + margin.length < LINE_WIDTH;
  const inner = isShort ? "" : `${margin}  `;
  const lineEnd = isShort ? "" : "\n";
  /** @param {number} first @param {number} last */
  const members = (first, last) =>
    entries
      .slice(first, last)
      .map(([key, member], i) => [
        first + i > 0 && (isShort ? ", " : ","),
        lineEnd,
        inner,
        !isList && [h("span", { class: "key" }, json(key)), ": "],
        print(member, inner, folds),
      ]);
  const shown = folds && isList && !isShort ? SHOWN_ITEMS : entries.length;
  /** @param {number} first @returns {Child} */
  const rest = (first) => {
    const more = h(
      "span",
      {},
      `,\n${inner}`,
      h(
        "button",
        {
          class: "link",
          onclick: () => {
            const opened = h(
              "span",
              { tabindex: -1 },
              members(first, first + 50),
              rest(first + 50),
            );
            more.replaceWith(opened);
            opened.focus({ preventScroll: true });
          },
        },
        `… ${count(entries.length - first)} more`,
      ),
    );
    return first < entries.length && more;
  };
  return [
    isList ? "[" : "{",
    members(0, shown),
    rest(shown),
    lineEnd,
    !isShort && margin,
    isList ? "]" : "}",
  ];
}

/** Indented, coloured JSON. @param {unknown} value @param {boolean} folds long arrays and texts */
export const printed = (value, folds) => print(value, "", folds);
