"""The part of HBase's REST protocol that a migration uses, in memory, on loopback."""

import base64
import contextlib
import http.server
import itertools
import json
import re
import threading
import urllib.parse


def decode(text):
    return base64.b64decode(text, validate=True).decode()


def encode(text):
    return base64.b64encode(text.encode()).decode()


class HBase:
    def __init__(self):
        self.namespaces = {"default", "hbase"}
        self.families = {}  # table to names
        self.tables = {}  # table to row key to column to value
        self.scanners = {}
        self.most_cells = 3  # in a scanner's answer, so that rows are split across answers
        self.authorization = None
        self.fails = lambda method, path: False
        self.lock = threading.Lock()
        self.numbers = itertools.count()

    def answer(self, method, url, body):
        """Returns a status, a JSON body or None, and perhaps the path of what was made."""
        address = urllib.parse.urlsplit(url)
        first, *rest = map(urllib.parse.unquote, address.path[1:].split("/"))
        if self.fails(method, address.path):
            return 503, "Unavailable"
        if first == "namespaces":
            return self.on_namespace(method, *rest)
        if rest == ["schema"] and method == "PUT":
            return self.create(first, [family["name"] for family in body["ColumnSchema"]])
        if first not in self.tables:
            return 404, None
        if rest == ["schema"]:
            if method == "DELETE":
                del self.tables[first], self.families[first]
            return 200, {"name": first}
        if rest[0] == "scanner":
            return self.on_scanner(method, first, body, *rest[1:])
        return self.put(first, body["Row"], address.query == "check=put")

    def on_namespace(self, method, name=None):
        if method == "GET":
            return 200, {"Namespace": sorted(self.namespaces)}
        if (name in self.namespaces) == (method == "POST"):
            return 403, None
        self.namespaces ^= {name}
        return 201 if method == "POST" else 200, None

    def create(self, table, families):
        namespace, _, name = table.rpartition(":")
        if (namespace or "default") not in self.namespaces or not re.fullmatch(r"\w[-.\w]*", name) \
                or len(set(families)) < len(families):
            return 500, "Illegal table"
        self.families[table] = families
        self.tables.setdefault(table, {})
        return 201, None

    def put(self, table, rows, is_checked):
        for row in rows:
            cells = [(decode(cell["column"]), decode(cell["$"])) for cell in row["Cell"]]
            families = {column.split(":")[0] for column, _ in cells}
            if not families or not families <= set(self.families[table]):
                return 404, "No such family"
            stored = self.tables[table].setdefault(decode(row["key"]), {})
            if is_checked:
                column, expected = cells.pop()
                if stored.get(column, "") != expected:
                    return 304, None
            stored.update(cells)
        return 200, None

    def on_scanner(self, method, table, body, number=None):
        if number is None:
            number = str(next(self.numbers))
            cells = sorted((key, *column.split(":", 1), value) for key, row
                           in self.tables[table].items() for column, value in row.items())
            self.scanners[number] = iter(cells), min(body["batch"], self.most_cells)
            return 201, None, f"/{urllib.parse.quote(table)}/scanner/{number}"
        if method == "DELETE":
            del self.scanners[number]
            return 200, None
        rows = [{"key": encode(key),
                 "Cell": [{"column": encode(f"{family}:{name}"), "timestamp": 1, "$": encode(value)}
                          for _, family, name, value in cells]}
                for key, cells in itertools.groupby(itertools.islice(*self.scanners[number]),
                                                    lambda cell: cell[0])]
        return (200, {"Row": rows}) if rows else (204, None)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        hbase = self.server.hbase
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != hbase.authorization:
            status, body, made = 401, None, []
        elif {self.headers["Accept"], self.headers["Content-Type"]} != {"application/json"}:
            status, body, made = 415, None, []
        else:
            with hbase.lock:
                status, body, *made = hbase.answer(self.command, self.path, json.loads(sent or "0"))
        reply = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for path in made:
            self.send_header("Location", f"http://{self.headers['Host']}{path}")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(tls=None):
    """An HBase whose `url` names the namespace "shop". `tls` is an ssl.SSLContext."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.hbase = HBase()
        server.hbase.url = f"hbase+http{'s' if tls else ''}://127.0.0.1:{server.server_port}/shop"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.hbase
        finally:
            server.shutdown()
