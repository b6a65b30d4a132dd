"""What the documents of random_shop's trees must be, worked out row by row from the manual."""

import functools
from collections import defaultdict

HASHED = "a hash"


@functools.cache
def index(table, columns):
    found = defaultdict(list)
    for row in table.rows:
        found[tuple(row[column] for column in columns)].append(row)
    return found


def joined(link, points, row):
    """The rows at the other end of `link` from `row`; `points` if they hold its columns."""
    table, own, other = ((link.table, link.columns, link.target.key) if points
                         else (link.target, link.target.key, link.columns))
    key = tuple(row[column] for column in other)
    return [] if None in key else index(table, tuple(own)).get(key, [])


def is_kept(node, row):
    where = node.spec.get("where")
    return not where or (row["n"] is not None and row["n"] > int(where.split()[-1]))


def computed(node, row):
    return {**row, **{name: None if row["n"] is None else row["n"] + 1
                      for name in node.spec.get("fields", {})}}


def sort(items, terms):
    """Each term is a function of an item, and the words that follow a column in order_by."""
    for value_of, words in reversed(terms):
        descending = "desc" in words
        nulls_last = "last" in words or (descending and "first" not in words)

        def rank(item):
            value = value_of(item)
            return (2 * (nulls_last != descending),) if value is None else (1, value)
        items = sorted(items, key=rank, reverse=descending)
    return items


def matches(node, parent_row):
    """Pairs of a junction row (or None) and a row of the node's table."""
    near = joined(node.link, node.points, parent_row)
    if not node.onwards:
        return [(None, row) for row in near]
    return [(junction, row) for junction in near for row in joined(node.onwards, False, junction)]


def embedded(node, parent_row):
    terms = [(lambda row, column=term.split()[0]: computed(node, row)[column], term.split())
             for term in node.spec.get("order_by", [])]
    terms += [(lambda row, column=column: row[column], [])
              for column in node.table.key or node.table.columns]
    rows = sort([row for _, row in matches(node, parent_row) if is_kept(node, row)], terms)
    values = [element(node, row) for row in rows]
    if node.onwards or (node.points and not node.link.unique):
        return values
    return values[0] if values else None


def element(node, row):
    spec, values = node.spec, computed(node, row)
    if "value" in spec:
        return values[spec["value"]]
    return {**own_fields(node, row),
            **{child.spec["as"]: embedded(child, row) for child in node.children}}


def own_fields(node, row):
    return {node.spec.get("rename", {}).get(name, name): value
            for name, value in computed(node, row).items()
            if name not in node.spec.get("exclude", [])}


def unattached(home, row):
    """`home` is None for a junction, and for a table that no tree holds."""
    if home is None or "value" in home.spec:
        return row
    placing = set(home.table.key)
    if home.points and not home.onwards:
        placing.update(home.link.columns)
    for child in home.children:
        if not child.points:
            placing.update(child.link.columns)
    hidden = {*home.spec.get("exclude", []), *home.spec.get("fields", {})} & set(row)
    if hidden <= placing:
        return row
    return {**own_fields(home, row), **{name: row[name] for name in hidden & placing}}


def with_id(table, row, document):
    key = {column: row[column] for column in table.key}
    return {"_id": HASHED if not key else key if len(key) > 1 else row[table.key[0]], **document}


def columns_missing(node):
    own = set(node.table.columns) - set(node.spec.get("fields", {}))
    held = own & {node.spec["value"]} if "value" in node.spec else own - set(
        node.spec.get("exclude", []))
    return len(node.table.columns) - len(held)


def places(node, depth, under_where, placed, filtered):
    """For each place in the tree: its table, its rank as a home, the rows that it accounts for and
    its node. `placed` and `filtered` are the rows that reach this node, before its own `where`."""
    here = under_where or "where" in node.spec
    placed = [row for row in placed if is_kept(node, row)]
    filtered = filtered + [row for row in node.table.rows if not is_kept(node, row)]
    yield node.table, (depth, here, columns_missing(node)), set(map(id, placed + filtered)), node

    for child in node.children:
        reached = [pair for row in distinct(placed) for pair in matches(child, row)]
        hidden = [pair for row in distinct(filtered) for pair in matches(child, row)]
        if child.onwards:
            junctions = [junction for junction, row in reached if is_kept(child, row)]
            junctions += [near for row in filtered for near in joined(child.link, True, row)]
            table = child.link.table
            yield table, (depth + 1, here, len(table.columns)), set(map(id, junctions)), None
        yield from places(child, depth + 1, here, [row for _, row in reached],
                          [row for _, row in hidden])


def distinct(rows):
    return list({id(row): row for row in rows}.values())


def nest(tables, roots):
    """Each collection's documents."""
    collections = {root.spec["as"]: [with_id(root.table, row, element(root, row))
                                     for row in root.table.rows if is_kept(root, row)]
                   for root in roots}
    everywhere = [place for root in roots for place in places(root, 0, False, root.table.rows, [])]
    for table in tables:
        own = [place for place in everywhere if place[0] is table]
        accounted, home = min(own, key=lambda place: place[1])[2:] if own else (set(), None)
        rest = [with_id(table, row, unattached(home, row))
                for row in table.rows if id(row) not in accounted]
        if rest or not own:
            collections[table.name + ("_unattached" if own else "")] = rest
    index.cache_clear()
    return collections
