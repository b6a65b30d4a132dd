// A graph of boxes that can be dragged, zoomed and walked with the arrow keys.
import { fill, h, svg } from "./dom.js";
import { layOut, spread } from "./layers.js";
import { button } from "./widgets.js";

/**
 * @typedef {{id: string, label: string, detail: string, tip?: string}} Box
 * @typedef {{from: string, to: string, tip?: string}} Line
 * @typedef {{x: number, y: number, width: number, height: number}} Frame
 */

const MOST_LETTERS = 24;
const MOST_IN_LAYERS = 40;
const MOST_IN_A_LAYER = 5;
const MARGIN = 14;
const ZOOM_STEP = 1.3;
const TALLEST_AT_FIRST = 480;
const READABLE_SCALE = 0.9;
/** @type {Dict<[number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {string} label */
const clipped = (label) =>
  label.length > MOST_LETTERS ? `${label.slice(0, MOST_LETTERS - 1)}…` : label;

/** @param {Frame} from @param {Frame} to */
function directPath(from, to) {
  if (from === to) return `M${from.x + from.width},${from.y + 7}c14,-6 14,18 0,12`;
  const [x1, x2] = [from, to].map((frame) => frame.x + frame.width / 2);
  const y1 = from.y + (from.y < to.y ? from.height : 0);
  const y2 = to.y + (to.y < from.y ? to.height : 0);
  const bend = from.y === to.y ? y1 - from.height * 0.7 : (y1 + y2) / 2;
  return `M${x1},${y1}C${x1},${bend} ${x2},${bend} ${x2},${y2}`;
}

export class Diagram {
  /** @type {Map<string, {element: SVGElement, frame: Frame}>} */
  #boxes = new Map();
  /** @type {{line: Line, element: SVGElement}[]} */
  #lines = [];
  #whole = { x: 0, y: 0, width: 1, height: 1 };
  #view = this.#whole;
  #canvas;
  #sideways;
  #choose;
  /** @type {HTMLElement} */
  element;

  /** @param {string} label @param {boolean} sideways @param {(id: string) => unknown} choose */
  constructor(label, sideways, choose) {
    this.#sideways = sideways;
    this.#choose = choose;
    this.#canvas = svg("svg", {
      role: "group",
      "aria-label": label,
      onwheel: (/** @type {WheelEvent} */ event) => {
        event.preventDefault();
        const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(
          this.#matrix().inverse(),
        );
        this.#zoom(Math.exp(event.deltaY / 500), point);
      },
      onpointermove: (/** @type {PointerEvent} */ event) => {
        if (event.buttons !== 1) return;
        const scale = this.#matrix().a;
        this.#look({
          ...this.#view,
          x: this.#view.x - event.movementX / scale,
          y: this.#view.y - event.movementY / scale,
        });
      },
    });
    this.element = h(
      "div",
      { class: "diagram" },
      this.#canvas,
      h(
        "div",
        { class: "zoom" },
        button("+", () => this.#zoom(1 / ZOOM_STEP), { "aria-label": "Zoom in" }),
        button("−", () => this.#zoom(ZOOM_STEP), { "aria-label": "Zoom out" }),
        button("Fit", () => this.#look(this.#whole)),
        button("⤢", () => this.element.classList.toggle("large"), {
          "aria-label": "Fill the window",
          title: "Fill the window",
        }),
      ),
    );
    this.element.addEventListener(
      "keydown",
      (event) => event.key === "Escape" && this.element.classList.remove("large"),
    );
  }

  #matrix() {
    return /** @type {SVGSVGElement} */ (this.#canvas).getScreenCTM() ?? new DOMMatrix();
  }

  /** @param {Frame} view */
  #look(view) {
    this.#view = view;
    this.#canvas.setAttribute("viewBox", `${view.x} ${view.y} ${view.width} ${view.height}`);
  }

  /** @param {number} factor @param {{x: number, y: number}} [around] */
  #zoom(factor, around) {
    const { x, y, width, height } = this.#view;
    const fixed = around ?? { x: x + width / 2, y: y + height / 2 };
    this.#look({
      x: fixed.x - (fixed.x - x) * factor,
      y: fixed.y - (fixed.y - y) * factor,
      width: width * factor,
      height: height * factor,
    });
  }

  /** @param {Box[]} boxes @param {Line[]} lines */
  draw(boxes, lines) {
    const sideways = this.#sideways;
    const numbers = new Map(boxes.map((box, i) => [box.id, i]));
    const drawn = lines.filter((line) => numbers.has(line.from) && numbers.has(line.to));
    const between = drawn.filter((line) => line.from !== line.to);
    const widths = boxes.map((box) =>
      sideways ? 172 : clipped(box.label).length * 7 + box.detail.length * 6 + 30,
    );
    const [height, pitch] = sideways ? [42, 216] : [26, 52];
    const sizes = widths.map((width) => (sideways ? height : width));
    /** @type {[number, number][]} */
    const edges = between.map((line) => [
      Number(numbers.get(line.from)),
      Number(numbers.get(line.to)),
    ]);
    const { nodes, routes } =
      sideways || boxes.length <= MOST_IN_LAYERS
        ? layOut(sizes, edges, sideways ? Infinity : MOST_IN_A_LAYER)
        : { nodes: spread(sizes, edges, Math.ceil(Math.sqrt(boxes.length / 2))), routes: [] };
    /** @param {number} along @param {number} across */
    const point = (along, across) => (sideways ? `${across},${along}` : `${along},${across}`);
    const half = (sideways ? widths[0] : height) / 2;
    this.#boxes = new Map(
      boxes.map((box, i) => {
        const [x, y] = sideways
          ? [nodes[i].layer * pitch, nodes[i].at]
          : [nodes[i].at, nodes[i].layer * pitch];
        const frame = { x: x - widths[i] / 2, y: y - height / 2, width: widths[i], height };
        return [box.id, { frame, element: this.#box(box, frame, i === 0) }];
      }),
    );
    this.#lines = drawn.map((line) => {
      const route = routes.length > 0 ? routes[between.indexOf(line)] : undefined;
      const [start, end] = [line.from, line.to].map(
        (id) => /** @type {Frame} */ (this.#boxes.get(id)?.frame),
      );
      const turns = route?.slice(1).map((spot, i) => {
        const [from, to] = [route[i].layer * pitch + half, spot.layer * pitch - half];
        return (
          `${i === 0 ? "M" : "L"}${point(route[i].at, from)}C${point(route[i].at, (from + to) / 2)} ` +
          `${point(spot.at, (from + to) / 2)} ${point(spot.at, to)}`
        );
      });
      const d = turns?.join("") ?? directPath(start, end);
      const isReversed = route !== undefined && route[0] !== nodes[Number(numbers.get(line.from))];
      return {
        line,
        element: svg(
          "path",
          {
            d,
            class: "line",
            [isReversed ? "marker-start" : "marker-end"]: `url(#${this.#marker()})`,
          },
          line.tip && svg("title", {}, line.tip),
        ),
      };
    });
    fill(
      this.#canvas,
      svg(
        "marker",
        {
          id: this.#marker(),
          refX: 4,
          refY: 4,
          markerWidth: 8,
          markerHeight: 8,
          markerUnits: "userSpaceOnUse",
        },
        svg("circle", { cx: 4, cy: 4, r: 3.6, class: "line-end" }),
      ),
      this.#lines.map((line) => line.element),
      [...this.#boxes.values()].map((box) => box.element),
    );
    this.#fit();
  }

  #marker() {
    return this.#sideways ? "task-end" : "link-end";
  }

  /** A small graph is not blown up to fill its place, and a tall one starts at its top. */
  #fit() {
    const frames = [...this.#boxes.values()].map((box) => box.frame);
    if (frames.length === 0) return;
    const [left, right] = [
      Math.min(...frames.map((f) => f.x)),
      Math.max(...frames.map((f) => f.x + f.width)),
    ];
    const [top, bottom] = [
      Math.min(...frames.map((f) => f.y)),
      Math.max(...frames.map((f) => f.y + f.height)),
    ];
    const width = Math.max(right - left + 4 * MARGIN, 620);
    const height = bottom - top + 2 * MARGIN;
    this.#whole = { x: (left + right - width) / 2, y: top - MARGIN, width, height };
    const isTall = this.#sideways && height > TALLEST_AT_FIRST;
    this.#look(isTall ? { ...this.#whole, height: TALLEST_AT_FIRST } : this.#whole);
  }

  /** @param {Box} box @param {Frame} frame @param {boolean} isFirst */
  #box(box, { x, y, width, height }, isFirst) {
    /** @param {boolean} on */
    const light = (on) => {
      for (const { line, element } of this.#lines)
        element.classList.toggle("lit", on && [line.from, line.to].includes(box.id));
    };
    return svg(
      "g",
      {
        class: "box",
        transform: `translate(${x},${y})`,
        role: "button",
        "data-focus": box.id,
        "aria-label": `${box.label}, ${box.detail}`,
        tabindex: isFirst ? 0 : -1,
        onclick: () => this.#choose(box.id),
        onpointerenter: () => light(true),
        onpointerleave: () => light(false),
        onfocus: () => light(true),
        onblur: () => light(false),
        onkeydown: (/** @type {KeyboardEvent} */ event) => {
          if (event.key === "Enter" || event.key === " ") this.#choose(box.id);
          else if (ARROWS[event.key]) this.#walk(box.id, ARROWS[event.key]);
          else return;
          event.preventDefault();
        },
      },
      svg("title", {}, box.tip ?? box.label),
      svg("rect", { width, height, rx: 6 }),
      svg("text", { x: 10, y: 17.5 }, clipped(box.label)),
      svg(
        "text",
        this.#sideways
          ? { class: "detail", x: 10, y: 33 }
          : { class: "detail", x: width - 9, y: 17.5, "text-anchor": "end" },
        clipped(box.detail),
      ),
    );
  }

  /** @param {string} id @param {[number, number]} direction */
  #walk(id, [right, down]) {
    const from = /** @type {Frame} */ (this.#boxes.get(id)?.frame);
    const ahead = [...this.#boxes]
      .map(([other, { frame }]) => {
        const [dx, dy] = [frame.x + frame.width / 2 - from.x - from.width / 2, frame.y - from.y];
        const forward = dx * right + dy * down;
        return {
          other,
          distance:
            forward > 0 ? forward + Math.abs(dx * down + dy * right) * (right ? 8 : 0.3) : Infinity,
        };
      })
      .sort((one, other) => one.distance - other.distance)[0];
    if (ahead.distance < Infinity) this.reveal(ahead.other);
  }

  /** Focuses a box, and brings it near enough to read. @param {string} id */
  reveal(id) {
    const box = this.#boxes.get(id);
    if (box === undefined) return;
    for (const other of this.#boxes.values()) other.element.tabIndex = other === box ? 0 : -1;
    box.element.focus({ preventScroll: true });
    const scale = this.#matrix().a;
    if (this.#view === this.#whole && scale > 0.7) return;
    const [width, height] = [this.#canvas.clientWidth, this.#canvas.clientHeight].map(
      (side) => side / Math.max(scale, READABLE_SCALE),
    );
    this.#look({
      x: box.frame.x + (box.frame.width - width) / 2,
      y: box.frame.y - height / 2,
      width,
      height,
    });
  }

  /** @param {(id: string) => string} kindOf @param {(line: Line) => boolean} isUsed */
  mark(kindOf, isUsed) {
    for (const [id, { element }] of this.#boxes) element.setAttribute("class", `box ${kindOf(id)}`);
    for (const { line, element } of this.#lines) element.classList.toggle("used", isUsed(line));
  }
}
