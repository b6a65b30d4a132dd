// Where the nodes of a directed graph go: in layers that its edges run down, or spread in rows.

const SWEEPS = 12;
const ATTEMPTS = 16;
const MOST_PAIRS = 60000;
const APART = 6;
const GAP = 20;
const LANE = 2;

/**
 * A node, or a bend of the long edges that leave one.
 * @typedef {{size: number, layer: number, at: number, above: Spot[], below: Spot[]}} Spot
 * @typedef {[number, number]} Edge
 */

/** The nodes, each after all that lead to it, except where they form a cycle.
 *  @param {number[][]} targets */
function sorted(targets) {
  const seen = new Set();
  /** @type {number[]} */
  const order = [];
  /** @param {number} node */
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    targets[node].forEach(visit);
    order.push(node);
  };
  targets.forEach((_, node) => visit(node));
  return order.reverse();
}

/** @param {number[]} order @param {Edge[]} edges @param {number} most nodes in a layer */
function assignLayers(order, edges, most) {
  const layers = order.map(() => 0);
  /** @type {number[]} */
  const filled = [];
  /** @param {number} node @param {number} layer */
  const put = (node, layer) => {
    layers[node] = layer;
    filled[layer] = (filled[layer] ?? 0) + 1;
  };
  const linked = new Set(edges.flat());
  for (const node of order.filter((each) => linked.has(each))) {
    let layer = Math.max(
      0,
      ...edges.filter(([, to]) => to === node).map(([from]) => layers[from] + 1),
    );
    while (filled[layer] >= most) layer++;
    put(node, layer);
  }
  // A node with more edges out than in moves towards its targets, which shortens them.
  for (const node of order.filter((each) => linked.has(each)).reverse()) {
    const targets = edges.filter(([from]) => from === node).map(([, to]) => layers[to]);
    if (targets.length <= edges.filter(([, to]) => to === node).length) continue;
    let layer = Math.min(...targets) - 1;
    while (layer > layers[node] && filled[layer] >= most) layer--;
    filled[layers[node]]--;
    put(node, layer);
  }
  const last = filled.length;
  order
    .filter((node) => !linked.has(node))
    .forEach((node, i) => put(node, last + Math.floor(i / most)));
  return layers;
}

/** @param {Spot[]} spots @param {number} otherwise */
const middle = (spots, otherwise) =>
  spots.length ? spots.reduce((sum, spot) => sum + spot.at, 0) / spots.length : otherwise;

/** Puts each spot as near its wish as the others allow, by pooling those that collide.
 *  @param {Spot[]} layer @param {(spot: Spot) => number} wish */
function settle(layer, wish) {
  const wishes = new Map(layer.map((spot) => [spot, wish(spot)]));
  layer.sort((one, other) => Number(wishes.get(one)) - Number(wishes.get(other)));
  /** @type {{sum: number, spots: Spot[]}[]} */
  const pools = [];
  let offset = 0;
  for (const spot of layer) {
    spot.at = offset + spot.size / 2;
    offset += spot.size + GAP;
    let pool = { sum: Number(wishes.get(spot)) - spot.at, spots: [spot] };
    for (
      let before;
      (before = pools.at(-1)) && before.sum / before.spots.length > pool.sum / pool.spots.length;
      pools.pop()
    )
      pool = { sum: before.sum + pool.sum, spots: [...before.spots, ...pool.spots] };
    pools.push(pool);
  }
  for (const pool of pools) for (const spot of pool.spots) spot.at += pool.sum / pool.spots.length;
}

/** The same numbers each time, so that a graph is always drawn alike. */
function seeded() {
  let state = 12345;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** Of several random starts, keeps the one that ends with the shortest edges. @param {Spot[][]} layers */
function untangle(layers) {
  const random = seeded();
  const spots = layers.flat();
  let best = { length: Infinity, places: [0] };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    for (const layer of layers) settle(layer, () => random() * 1000);
    for (let sweep = 0; sweep < SWEEPS; sweep++) {
      const side = sweep % 2 === 0 ? "above" : "below";
      for (const layer of side === "above" ? layers : [...layers].reverse())
        settle(layer, (spot) =>
          middle(sweep < SWEEPS - 3 ? spot[side] : [...spot.above, ...spot.below], spot.at),
        );
    }
    const places = spots.map((spot) => spot.at);
    const length =
      spots
        .flatMap((spot) => spot.below.map((next) => Math.abs(next.at - spot.at)))
        .reduce((sum, each) => sum + each, 0) +
      Math.max(...places) -
      Math.min(...places);
    if (length < best.length) best = { length, places };
  }
  spots.forEach((spot, i) => (spot.at = best.places[i]));
}

/**
 * @param {number[]} sizes of the nodes, along a layer
 * @param {Edge[]} edges none from a node to itself
 * @param {number} most nodes in a layer
 * @returns {{nodes: Spot[], routes: Spot[][]}} each route goes from an earlier layer to a later one
 */
export function layOut(sizes, edges, most) {
  const order = sorted(
    sizes.map((_, node) => edges.filter(([from]) => from === node).map(([, to]) => to)),
  );
  /** @type {Edge[]} */
  const forward = edges.map(([from, to]) =>
    order.indexOf(from) < order.indexOf(to) ? [from, to] : [to, from],
  );
  /** @type {Spot[][]} */
  const layers = [];
  /** @param {number} size @param {number} layer @returns {Spot} */
  const add = (size, layer) => {
    const spot = { size, layer, at: 0, above: [], below: [] };
    (layers[layer] ??= []).push(spot);
    return spot;
  };
  const nodes = assignLayers(order, forward, most).map((layer, node) => add(sizes[node], layer));
  const bends = nodes.map((node) => [node]);
  const routes = forward.map(([from, to]) => {
    const span = nodes[to].layer - nodes[from].layer;
    while (bends[from].length < span)
      bends[from].push(add(LANE, nodes[from].layer + bends[from].length));
    const route = [...bends[from].slice(0, span), nodes[to]];
    route.slice(1).forEach((spot, i) => {
      if (spot.above.includes(route[i])) return;
      spot.above.push(route[i]);
      route[i].below.push(spot);
    });
    return route;
  });
  untangle(layers.filter(Boolean));
  return { nodes, routes };
}

/** The number of edges between each two nodes. @param {number} count @param {Edge[]} edges */
function distances(count, edges) {
  /** @type {number[][]} */
  const neighbours = Array.from({ length: count }, () => []);
  for (const [from, to] of edges) {
    neighbours[from].push(to);
    neighbours[to].push(from);
  }
  return neighbours.map((_, start) => {
    const steps = new Map([[start, 0]]);
    for (const [node, far] of steps)
      for (const next of neighbours[node]) if (!steps.has(next)) steps.set(next, far + 1);
    return Uint16Array.from(neighbours.keys(), (node) => steps.get(node) ?? APART);
  });
}

/**
 * For a graph too large for layers to show its shape: nodes lie about as far apart as their edges
 * make them (Zheng, Pawar and Goodman's stochastic descent), and are then dealt into rows.
 * @param {number[]} sizes @param {Edge[]} edges @param {number} most nodes in a row
 */
export function spread(sizes, edges, most) {
  const random = seeded();
  const steps = distances(sizes.length, edges);
  const points = sizes.map(() => ({ x: random(), y: random() }));
  for (let rate = 30; rate > 0.02; rate *= 0.8) {
    for (let pair = 0; pair < Math.min(sizes.length ** 2, MOST_PAIRS); pair++) {
      const i = Math.floor(random() * sizes.length);
      const j = Math.floor(random() * sizes.length);
      const dx = points[i].x - points[j].x;
      const dy = points[i].y - points[j].y;
      const wanted = steps[i][j];
      const pull =
        i === j
          ? 0
          : (Math.min(1, rate / wanted ** 2) * (1 - wanted / (Math.sqrt(dx * dx + dy * dy) || 1))) /
            2;
      points[i].x -= dx * pull;
      points[i].y -= dy * pull;
      points[j].x += dx * pull;
      points[j].y += dy * pull;
    }
  }
  /** @type {Spot[]} */
  const nodes = sizes.map((size) => ({ size, layer: 0, at: 0, above: [], below: [] }));
  const downwards = [...nodes.keys()].sort((one, other) => points[one].y - points[other].y);
  const across = points.map((point) => point.x);
  const scale = (most * (Math.max(...sizes) + GAP)) / (Math.max(...across) - Math.min(...across));
  for (let first = 0; first < nodes.length; first += most) {
    const row = downwards
      .slice(first, first + most)
      .map((node) => Object.assign(nodes[node], { layer: first / most, at: across[node] * scale }));
    settle(row, (spot) => spot.at);
  }
  return nodes;
}
