// The cluster view: each layout's predicted speed-up and supersteps.
import { fill, h, svg } from "../dom.js";
import { count, counted, duration, rounded } from "../format.js";
import {
  badge,
  card,
  field,
  form,
  missingSection,
  select,
  submit,
  table,
  work,
} from "../widgets.js";

const EXAMPLE = `workload: queries.sql
cluster:
  source: shop
  nodes: nodes/{rank}.db`;

const [WIDTH, HEIGHT, LEFT, BOTTOM, EDGE] = [560, 290, 44, 40, 14];
const COLOURS = 6;

/** @param {[string, Forecast][]} layouts @param {string} chosen @param {number} ranks */
function speedUpChart(layouts, chosen, ranks) {
  const points = layouts.flatMap(([, layout]) => layout.curve);
  const counts = [...new Set(points.map((point) => point.ranks))];
  const highest = Math.max(1, ...points.map((point) => point.speed_up));
  const unit = 10 ** Math.floor(Math.log10(highest / 5));
  const step = unit * ([1, 2, 5].find((times) => highest / (unit * times) <= 6) ?? 10);
  const levels = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
  /** @param {number} n */
  const x = (n) =>
    LEFT + (Math.log2(n) / Math.log2(Math.max(2, ...counts))) * (WIDTH - LEFT - EDGE);
  /** @param {number} speedUp */
  const y = (speedUp) =>
    HEIGHT - BOTTOM - (speedUp / Number(levels.at(-1))) * (HEIGHT - BOTTOM - EDGE);
  return svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Predicted speed-up by the number of ranks",
    },
    levels.map((level) => [
      svg("line", { x1: LEFT, x2: WIDTH - EDGE, y1: y(level), y2: y(level) }),
      svg("text", { x: LEFT - 8, y: y(level) + 4, "text-anchor": "end" }, `${rounded(level)}×`),
    ]),
    counts
      .filter((n) => Number.isInteger(Math.log2(n)))
      .map((n) =>
        svg("text", { x: x(n), y: HEIGHT - BOTTOM + 17, "text-anchor": "middle" }, count(n)),
      ),
    svg("text", { x: (WIDTH + LEFT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "ranks"),
    svg("line", { class: "here", x1: x(ranks), x2: x(ranks), y1: EDGE, y2: HEIGHT - BOTTOM }),
    layouts.map(([name, { curve }], i) =>
      svg(
        "g",
        { class: `series colour-${i % COLOURS} ${name === chosen ? "chosen" : ""}` },
        svg("polyline", {
          points: curve.map((point) => `${x(point.ranks)},${y(point.speed_up)}`).join(" "),
        }),
        curve.map((point) =>
          svg(
            "circle",
            { cx: x(point.ranks), cy: y(point.speed_up), r: 3 },
            svg(
              "title",
              {},
              `${name}: ${rounded(point.speed_up)}× on ${counted(point.ranks, "rank")}`,
            ),
          ),
        ),
      ),
    ),
  );
}

/** @param {Forecast} layout */
const supersteps = (layout) =>
  Object.entries(layout.queries).map(([name, query], i) =>
    h(
      "details",
      { class: "query", open: i === 0 },
      h(
        "summary",
        {},
        h("strong", {}, name),
        h(
          "span",
          { class: "quiet" },
          query.supersteps
            ? ` ${counted(query.supersteps.length, "superstep")} · ${duration(query.predicted_seconds)}`
            : ` ${query.unsupported}`,
        ),
      ),
      h(
        "ol",
        { class: "stack" },
        query.supersteps?.map((step, at) =>
          h(
            "li",
            { class: "step" },
            h(
              "div",
              { class: "tools" },
              h("span", { class: "ordinal" }, at + 1),
              h("span", { class: "grow" }, `Sends ${step.sends}`),
              h("i", {
                class: "bar",
                "--share": step.predicted_seconds / (query.predicted_seconds || 1),
              }),
              h("strong", {}, duration(step.predicted_seconds)),
            ),
            h("pre", { class: "sql" }, step.sql),
            h("code", { class: "quiet" }, step.formula),
          ),
        ),
      ),
    ),
  );

/** @param {Results["advise"]} advice */
function advicePanel({ layouts, best, ranks }) {
  const all = Object.entries(layouts);
  const place = h("div", { class: "stack" });
  /** @param {string} chosen @returns {void} */
  const show = (chosen) =>
    fill(
      place,
      h(
        "div",
        { class: "halves" },
        card("Speed-up over one database", null, speedUpChart(all, chosen, ranks)),
        h(
          "div",
          { class: "stack" },
          card(
            `Layouts on ${counted(ranks, "rank")}`,
            null,
            table(
              ["Layout", "", ">Predicted", ">Speed-up"],
              all.map(([name, layout], i) => [
                h(
                  "button",
                  {
                    type: "button",
                    class: `link swatch colour-${i % COLOURS}`,
                    "aria-pressed": name === chosen,
                    "data-focus": name,
                    onclick: () => show(name),
                  },
                  name,
                ),
                [name === best && badge("best", "good"), " ", layout.own && badge("yours")],
                duration(layout.predicted_seconds),
                `${rounded(layout.speed_up, 2)}×`,
              ]),
            ),
          ),
          card(
            `Tables under ${chosen}`,
            null,
            table(
              ["Table", "Placement", ">Rows", ">Fullest rank"],
              Object.entries(layouts[chosen].tables)
                .sort(([, one], [, other]) => other.rows - one.rows)
                .map(([name, each]) => [
                  name,
                  each.placement,
                  count(each.rows),
                  count(each.rows_on_fullest_rank),
                ]),
            ),
          ),
        ),
      ),
      card(`Supersteps under ${chosen}`, null, supersteps(layouts[chosen])),
    );
  show(best);
  return place;
}

/** @param {import("../app.js").App} app */
export function clusterView(app) {
  if (!app.project.sections.includes("cluster"))
    return missingSection(
      "No cluster yet",
      `Say where its nodes keep their rows in ${app.project.path}, and reload this page. Predicting needs no machines.`,
      EXAMPLE,
    );
  const ranks = h("input", { type: "number", min: 1, value: 4, required: true });
  const network = select(
    [
      ["linear", "grow in step with the ranks"],
      ["log", "grow with their logarithm"],
    ],
    "linear",
  );
  const outcome = h("div", { class: "stack" });
  const predict = () =>
    work(
      outcome,
      "Predicting",
      "advise",
      { options: { ranks: ranks.value, network: network.value } },
      advicePanel,
    );
  predict();
  return h(
    "div",
    { class: "page cluster" },
    form(
      predict,
      "tools bottom",
      field("Ranks", ranks),
      field("The network's costs", network),
      submit("Predict"),
    ),
    outcome,
  );
}
