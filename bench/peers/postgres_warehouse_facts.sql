-- PostgreSQL: stage the sales, and load the new ones with the customer's version of their date.
SET work_mem = '512MB';
SET temp_buffers = '512MB';
SET jit = off;
SET enable_nestloop = off;  -- a loop over the empty table of facts would rescan it as it grows
BEGIN;
CREATE TEMP TABLE staged (orderlineid int, orderdate date, customerid int, prod_id int, quantity int, amount numeric);
\copy staged FROM sales.csv CSV HEADER
ANALYZE staged (orderlineid, customerid, prod_id);
INSERT INTO fact_sales
    SELECT s.orderlineid,
           date_part('year', s.orderdate) * 10000 + date_part('month', s.orderdate) * 100 + date_part('day', s.orderdate),
           coalesce(c.sk, 0), coalesce(p.sk, 0), s.quantity, s.amount
    FROM staged s
    LEFT JOIN (SELECT id_customer, sk,
                      CASE WHEN lag(sk) OVER versions IS NULL THEN '-infinity' ELSE valid_from END AS since,
                      lead(valid_from, 1, 'infinity') OVER versions AS until
               FROM dim_customer WINDOW versions AS (PARTITION BY id_customer ORDER BY valid_from)) c
           ON c.id_customer = s.customerid AND s.orderdate >= c.since AND s.orderdate < c.until
    LEFT JOIN dim_product p ON p.id_prod = s.prod_id
    WHERE NOT EXISTS (SELECT FROM fact_sales f WHERE f.orderlineid = s.orderlineid);
COMMIT;
