-- A small made-up shop. Load it with: sqlite3 shop.db <shop.sql
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    first_name TEXT NOT NULL,
    last_name TEXT NOT NULL,
    email TEXT UNIQUE,
    city TEXT
);
CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT NOT NULL, price DECIMAL(8, 2) NOT NULL);
CREATE TABLE product_tags (
    product_id INTEGER NOT NULL REFERENCES products,
    tag TEXT NOT NULL,
    PRIMARY KEY (product_id, tag)
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers,
    placed_at DATETIME NOT NULL
);
CREATE TABLE order_lines (
    order_id INTEGER NOT NULL REFERENCES orders,
    line INTEGER NOT NULL,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    PRIMARY KEY (order_id, line)
);

INSERT INTO customers VALUES
    (1, 'Ana', 'Souza', 'ana@example.com', 'Curitiba'),
    (2, 'Bram', 'Visser', 'bram@example.com', 'Utrecht'),
    (3, 'Chloé', 'Martin', NULL, 'Lyon');
INSERT INTO products VALUES (1, 'Moka pot', 24.95), (2, 'Coffee beans', 8.75), (3, 'Teapot', 19.99);
INSERT INTO product_tags VALUES (1, 'coffee'), (1, 'gift'), (2, 'coffee'), (3, 'tea');
INSERT INTO orders VALUES
    (101, 1, '2024-03-01 09:30:00'),
    (102, 2, '2024-03-02 17:05:00'),
    (103, 1, '2024-03-09 11:45:00');
-- The last line's order was deleted long ago, as happens. It is kept all the same.
INSERT INTO order_lines VALUES
    (101, 1, 1, 1), (101, 2, 2, 3), (102, 1, 2, 1), (103, 1, 3, 1), (99, 1, 3, 2);
