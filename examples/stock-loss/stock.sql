-- Makes stock.db: sqlite3 stock.db < stock.sql
-- 2,000 products and 200,000 sales. Every 250th product has lost three units.
CREATE TABLE products (code INTEGER PRIMARY KEY, name TEXT NOT NULL, quantity INTEGER NOT NULL);
CREATE TABLE sales (code INTEGER NOT NULL REFERENCES products, quantity INTEGER NOT NULL,
                    department INTEGER NOT NULL);
CREATE TABLE inventory (code INTEGER PRIMARY KEY REFERENCES products, quantity INTEGER NOT NULL);

WITH RECURSIVE draw(n, x) AS (
    SELECT 1, 1 UNION ALL SELECT n + 1, x * 48271 % 2147483647 FROM draw WHERE n < 200000
)
INSERT INTO sales SELECT x % 2000 + 1, x / 7 % 9 + 1, x / 101 % 20 + 1 FROM draw;

INSERT INTO inventory SELECT DISTINCT code, code * 7 % 50 + 10 FROM sales;

INSERT INTO products
SELECT code, 'product ' || code, sum(s.quantity) + i.quantity + 3 * (code % 250 = 0)
FROM sales s JOIN inventory i USING (code)
GROUP BY code;
