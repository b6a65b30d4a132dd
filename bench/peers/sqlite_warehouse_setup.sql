-- Untimed set-up: yesterday's dimensions, with the indexes that the loads need.
PRAGMA page_size = 32768;
CREATE TEMP TABLE customers (id_customer INTEGER PRIMARY KEY, firstname TEXT, lastname TEXT, address1 TEXT, city TEXT,
    state TEXT, zip TEXT, country TEXT, email TEXT, phone TEXT, age INTEGER, income INTEGER, gender TEXT);
.import --csv --skip 1 --schema temp customers_old.csv customers
CREATE TABLE dim_customer (sk INTEGER PRIMARY KEY, id_customer INTEGER, firstname TEXT, lastname TEXT, address1 TEXT,
    city TEXT, state TEXT, zip TEXT, country TEXT, email TEXT, phone TEXT, age INTEGER, income INTEGER, gender TEXT,
    valid_from TEXT, valid_to TEXT, is_current INTEGER);
INSERT INTO dim_customer SELECT NULL, *, '2008-01-01', NULL, 1 FROM customers;
CREATE INDEX versions ON dim_customer (id_customer, valid_from);
CREATE TABLE dim_product (id_prod INTEGER PRIMARY KEY, category INTEGER, title TEXT, actor TEXT, price NUMERIC,
    special INTEGER);
.import --csv --skip 1 products.csv dim_product
CREATE TABLE fact_sales (orderlineid INTEGER PRIMARY KEY, date_sk INTEGER, customer_sk INTEGER, product_sk INTEGER,
    quantity INTEGER, amount NUMERIC);
ANALYZE;
