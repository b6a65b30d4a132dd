-- PostgreSQL: stage the customers, compare them with the current versions, and apply the changes.
SET work_mem = '512MB';
SET temp_buffers = '512MB';
SET jit = off;
BEGIN;
CREATE TEMP TABLE staged (LIKE customers);
\copy staged FROM customers_new.csv CSV HEADER
ANALYZE staged (id_customer);
CREATE TEMP TABLE delta AS
    SELECT s.*, d.sk FROM staged s FULL JOIN (SELECT * FROM dim_customer WHERE is_current) d USING (id_customer)
    WHERE s.id_customer IS NULL OR d.sk IS NULL
       OR (s.firstname, s.lastname, s.address1, s.city, s.state, s.zip, s.country, s.email, s.phone, s.age, s.income, s.gender)
          IS DISTINCT FROM
          (d.firstname, d.lastname, d.address1, d.city, d.state, d.zip, d.country, d.email, d.phone, d.age, d.income, d.gender);
ANALYZE delta (sk);
SET enable_hashjoin = off;  -- for so few rows, the index is faster
SET enable_mergejoin = off;
UPDATE dim_customer d SET valid_to = '2009-01-01', is_current = false FROM delta WHERE d.sk = delta.sk;
INSERT INTO dim_customer
    SELECT id_customer, firstname, lastname, address1, city, state, zip, country, email, phone, age, income, gender, '2009-01-01'
    FROM delta WHERE id_customer IS NOT NULL;
COMMIT;
