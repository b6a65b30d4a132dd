// The steps of one transform, edited in place.
import { fill, focus, h } from "../dom.js";
import { button, field, select } from "../widgets.js";

/** @type {[string, string][]} */
const WAYS = [
  ["copy", "Copy"],
  ["cast", "Cast to"],
  ["sql", "SQL"],
  ["js", "JavaScript"],
  ["collect", "Collect"],
];

/** @type {Dict<() => Step>} */
const NEW_STEPS = {
  Filter: () => ({ filter: "true" }),
  Map: () => ({ map: ["*"] }),
  Reduce: () => ({ reduce: { by: [], map: [] } }),
  SQL: () => ({ sql: "SELECT 1" }),
};

/** @param {Words | undefined} words */
const joined = (words) => [words ?? []].flat().join(", ");

/** @param {string} text @returns {Words | undefined} */
function split(text) {
  const names = text
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
  return names.length > 1 ? names : names[0];
}

/** @param {string} label @param {string} value @param {(text: string) => unknown} set @param {import("../dom.js").Attributes} [more] */
function code(label, value, set, more = {}) {
  /** @type {HTMLTextAreaElement} */
  const area = h(
    "textarea",
    { "aria-label": label, spellcheck: "false", rows: 1, oninput: () => set(area.value), ...more },
    value,
  );
  return area;
}

/** @param {Mapping[]} mappings @param {number} at @param {boolean} reduces @param {(redraw?: boolean) => unknown} changed */
function mappingRow(mappings, at, reduces, changed) {
  const written = mappings[at];
  /** @type {MappingFields} */
  const mapping = typeof written === "string" ? { from: written } : written;
  /** @param {MappingFields} fields @param {boolean} [redraw] */
  const set = (fields, redraw) => {
    Object.assign(mapping, fields);
    const isBare =
      typeof mapping.from === "string" &&
      Object.values(mapping).filter((value) => value !== undefined).length === 1;
    mappings[at] = isBare ? String(mapping.from) : mapping;
    changed(redraw);
  };
  /** @param {"from" | "to"} key @param {string} label @param {string} placeholder */
  const names = (key, label, placeholder) => {
    /** @type {HTMLInputElement} */
    const input = h("input", {
      value: joined(mapping[key]),
      "aria-label": label,
      placeholder,
      spellcheck: "false",
      list: key === "from" ? "column-names" : null,
      oninput: () => set({ [key]: split(input.value) }),
    });
    return input;
  };
  const way =
    /** @type {const} */ (["js", "sql", "collect", "cast"]).find(
      (key) => mapping[key] !== undefined,
    ) ?? "copy";
  const fixed =
    mapping.file ??
    mapping.native ??
    (way !== "js" && way !== "copy" && Array.isArray(mapping[way])
      ? joined(/** @type {Words} */ (mapping[way]))
      : null);
  const chooser = select(
    WAYS.filter(([value]) => reduces || value !== "collect"),
    way,
    {
      "aria-label": "How",
      "data-focus": `way ${at}`,
      onchange: () =>
        set(
          {
            cast: undefined,
            sql: undefined,
            js: undefined,
            collect: undefined,
            ...(chooser.value !== "copy" && {
              [chooser.value]: { collect: true, cast: "text" }[chooser.value] ?? "",
            }),
          },
          true,
        ),
    },
  );
  const remove = button("×", () => changed(Boolean(mappings.splice(at, 1))), {
    class: "link",
    "aria-label": "Remove the mapping",
    "data-focus": "add",
  });
  return h(
    "div",
    { class: "mapping" },
    names("from", "From", "from"),
    h("span", { class: "quiet" }, "→"),
    names("to", "To", "the same name"),
    fixed
      ? h("code", { class: "fixed" }, fixed)
      : [
          chooser,
          way === "copy" || way === "collect"
            ? h("span")
            : code("Expression", String(mapping[way]), (text) => set({ [way]: text })),
        ],
    remove,
  );
}

/** @param {{map?: string | Mapping[]}} holder @param {boolean} reduces @param {() => unknown} changed */
function mappingsEditor(holder, reduces, changed) {
  if (typeof holder.map === "string")
    return h("p", { class: "quiet" }, "The mappings are in ", h("code", {}, holder.map), ".");
  const mappings = (holder.map = [holder.map ?? []].flat());
  const place = h("div", { class: "stack tight" });
  const draw = () =>
    fill(
      place,
      mappings.map((_, at) =>
        mappingRow(mappings, at, reduces, (redraw) => {
          if (redraw) draw();
          changed();
        }),
      ),
      h(
        "div",
        {},
        button(
          "Add a mapping",
          () => {
            mappings.push({});
            draw();
            focus(place, `.mapping:nth-child(${mappings.length}) input`);
          },
          { class: "link", "data-focus": "add" },
        ),
      ),
    );
  draw();
  return place;
}

/** @param {Step} step @param {() => unknown} changed @returns {[string, Child]} */
function stepEditor(step, changed) {
  const { reduce } = step;
  if ("map" in step) return ["Map", mappingsEditor(step, false, changed)];
  if (reduce) {
    const by = h("input", {
      value: joined(reduce.by),
      list: "column-names",
      oninput: () => {
        reduce.by = split(by.value) ?? [];
        changed();
      },
    });
    return ["Reduce", [field("Group by", by), mappingsEditor(reduce, true, changed)]];
  }
  const [key, title] = /** @type {["sql" | "filter", string]} */ (
    "sql" in step ? ["sql", "SQL"] : ["filter", "Filter"]
  );
  return [
    title,
    code(title, String(step[key] ?? ""), (text) => {
      step[key] = text;
      changed();
    }),
  ];
}

/** @param {Step[]} steps @param {() => unknown} changed */
export function stepsEditor(steps, changed) {
  const place = h("div", { class: "stack" });
  /** @param {() => unknown} edit */
  const rearrange = (edit) => () => {
    edit();
    draw();
    changed();
  };
  const draw = () =>
    fill(
      place,
      steps.map((step, at) => {
        const [title, editor] = stepEditor(step, changed);
        return h(
          "div",
          { class: "step", role: "group", "aria-label": `Step ${at + 1}` },
          h(
            "div",
            { class: "tools" },
            h("span", { class: "ordinal" }, at + 1),
            h("h3", { class: "grow" }, title),
            at > 0 &&
              button(
                "Move up",
                rearrange(() => steps.splice(at - 1, 0, ...steps.splice(at, 1))),
                { class: "link", "data-focus": "Filter" },
              ),
            button(
              "Remove",
              rearrange(() => steps.splice(at, 1)),
              { class: "link", "data-focus": "Filter" },
            ),
          ),
          editor,
        );
      }),
      h(
        "div",
        { class: "tools" },
        h("span", { class: "quiet" }, "Add a step"),
        Object.entries(NEW_STEPS).map(([name, make]) =>
          button(
            name,
            rearrange(() => steps.push(make())),
            { "data-focus": name },
          ),
        ),
      ),
    );
  draw();
  return place;
}
