"""A small shop with every kind of node and value, and its stored documents for tests to alter."""

import json
import random

import bson
from bson import json_util
from bson.binary import STANDARD

SCHEMA = """
CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT, price DECIMAL(8,2));
CREATE TABLE tags (id INTEGER PRIMARY KEY, label TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, placed TIMESTAMP, day DATE, paid BOOLEAN,
                     weight REAL, note TEXT, receipt BLOB, extra JSON);
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders,
                    product_id INTEGER REFERENCES products, quantity SMALLINT);
CREATE TABLE order_tags (order_id INTEGER REFERENCES orders, tag_id INTEGER REFERENCES tags,
                         PRIMARY KEY (order_id, tag_id));
CREATE TABLE coupons (code TEXT PRIMARY KEY, order_id INTEGER REFERENCES orders);
CREATE TABLE visits (page TEXT, seconds INTEGER);
"""
TREE = {"table": "orders", "embed": [
    {"table": "lines", "embed": [{"table": "products", "as": "product"}]},
    {"table": "tags", "through": "order_tags"},
    {"table": "coupons", "value": "code"},
]}
ORDERS = 12


def rows():
    rng = random.Random(7)
    for i in range(1, 8):
        yield "products", f"{i}, 'Film \"{i}\" é', {rng.randrange(100, 9999) / 100}"
        yield "tags", f"{i}, 'tag {i}'"
        yield "visits", f"'/page/{i % 3}', {i % 3}"
    for i in range(1, ORDERS + 1):
        yield "orders", (f"{i}, '2024-03-{i:02} 10:00:00.{i * 1001:06}', '2024-04-{i:02}', {i % 2},"
                         f"{i / 7}, 'line' || char(10) || '{i}', x'00ff{i:02}',"
                         f"'{{\"gift\": [{i}, 2.5, null]}}'")
        for j in range(3):
            yield "lines", f"{i * 10 + j}, {i}, {rng.randrange(1, 7)}, {rng.randrange(1, 9)}"
            yield "order_tags", f"{i}, {(i + j) % 6 + 1}"
            yield "coupons", f"'C_{i}_{j}', {i}"
    yield "lines", "900, 99, 7, 1"
    yield "lines", "901, NULL, NULL, 2"


def create(transvase):
    inserts = "".join(f"INSERT INTO {table} VALUES ({values});" for table, values in rows())
    transvase.sqlite(f"BEGIN; {SCHEMA} {inserts} COMMIT;")
    transvase.project(sources={"shop": "shop.db"}, schemas={"main": [TREE]})


class Folder:
    def __init__(self, transvase, form):
        self.transvase = transvase
        self.form = form
        self.place = "out"
        transvase("migrate", "--to", self.place, "--format", form)

    def path(self, collection):
        suffix = "bson" if self.form == "bson" else "jsonl"
        return self.transvase.folder / "out" / f"{collection}.{suffix}"

    def load(self, collection):
        return self.transvase.documents(self.path(collection), extended=self.form == "ejson")

    def encode(self, document):
        if self.form == "bson":
            return bson.encode(document)
        if self.form == "ejson":
            options = json_util.JSONOptions(json_mode=json_util.JSONMode.CANONICAL,
                                            uuid_representation=STANDARD)
            return json_util.dumps(document, json_options=options).encode() + b"\n"
        return json.dumps(document).encode() + b"\n"

    def store(self, collection, documents):
        self.path(collection).write_bytes(b"".join(map(self.encode, documents)))


class Mongo:
    form = "mongodb"

    def __init__(self, transvase, database):
        self.transvase = transvase
        self.database = database.connection
        self.place = database.url
        transvase("migrate", "--to", self.place)

    def load(self, collection):
        return list(self.database[collection].find(sort=[("_id", 1)]))

    def store(self, collection, documents):
        self.database[collection].delete_many({})
        self.database[collection].insert_many(documents)


def differences(target):
    """The (kind, table, key, column) of each difference, of which there must be some."""
    result = target.transvase.json("verify", "--to", target.place, status=1)
    assert result["equal"] is False
    return [(each["kind"], each["table"], each["key"], each["column"])
            for each in result["differences"]]
