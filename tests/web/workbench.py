"""A running `transvase ui`, and the two ways to use it: plain requests, and a real browser."""

import contextlib
import http.client
import json
import signal
import subprocess
import urllib.parse

import support

FOLDER = support.ROOT / "tests/web"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
QUERIES = """-- What the shop asks most.
-- name: order_page
-- weight: 3
SELECT * FROM orders o JOIN order_lines l ON l.order_id = o.id WHERE o.id = 101;
-- name: history
SELECT * FROM customers c JOIN orders o ON o.customer_id = c.id
"""


class Workbench:
    def __init__(self, url):
        self.url = url
        self.address = urllib.parse.urlsplit(url)

    def fetch(self, path, body=None, headers=None):
        """The response, read whole into `text`. A relative path starts after the token."""
        with contextlib.closing(http.client.HTTPConnection(self.address.netloc)) as connection:
            connection.request("GET" if body is None else "POST",
                               path if path.startswith("/") else self.address.path + path,
                               body, headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def ask(self, name, /, **body):
        response = self.fetch(f"api/{name}", json.dumps(body))
        assert response.status == 200, response.text
        return json.loads(response.text)

    def drive(self, scenario):
        """Plays one of scenarios.js in Chromium, and returns what that printed."""
        done = subprocess.run(["node", FOLDER / "browser.js", self.url, scenario],
                              capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextlib.contextmanager
def serve(transvase, *arguments, env=None):
    process = transvase.start("ui", "--json", *arguments, env=env)
    try:
        yield Workbench(json.loads(process.stdout.readline())["url"])
    finally:
        process.send_signal(signal.SIGINT)
        rest = process.communicate(timeout=60)
    assert (process.returncode, *rest) == (0, "", "")


def shop(transvase, more=""):
    """The example shop with a workload and some comments. Returns the project file's path."""
    example = support.ROOT / "examples/shop"
    transvase.sqlite((example / "shop.sql").read_text()
                     + f"UPDATE customers SET city = '{MARKUP}' WHERE id = 1;")
    transvase.write("queries.sql", QUERIES)
    return transvase.write("transvase.yaml", """version: 1
sources:
  shop: shop.db  # the live one
workload: queries.sql
schemas:
  by_order:
    # Orders are read whole.
    - table: orders  # the root
      embed:
        - table: customers
          as: customer  # a copy
migrate:
  to: out/
""" + more)
