-- Untimed set-up: yesterday's dimensions. The loads use hash joins, so only the surrogate key is indexed.
CREATE TABLE customers (id_customer int, firstname text, lastname text, address1 text, city text, state text, zip text,
    country text, email text, phone text, age int, income int, gender text);
CREATE TABLE dim_customer (LIKE customers, valid_from date DEFAULT '2008-01-01', valid_to date,
    is_current boolean DEFAULT true, sk serial) WITH (fillfactor = 90);
\copy dim_customer (id_customer, firstname, lastname, address1, city, state, zip, country, email, phone, age, income, gender) FROM customers_old.csv CSV HEADER
ALTER TABLE dim_customer ADD PRIMARY KEY (sk);
CREATE TABLE dim_product (id_prod int, category int, title text, actor text, price numeric, special int, sk serial);
\copy dim_product (id_prod, category, title, actor, price, special) FROM products.csv CSV HEADER
CREATE TABLE fact_sales (orderlineid int, date_sk int, customer_sk int, product_sk int, quantity int, amount numeric);
