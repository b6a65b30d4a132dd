-- SQLite: stage the sales, and load the new ones with the customer's version of their date.
PRAGMA temp_store = memory;
PRAGMA cache_size = -400000;
BEGIN;
CREATE TEMP TABLE staged (orderlineid INTEGER, orderdate TEXT, customerid INTEGER, prod_id INTEGER, quantity INTEGER,
    amount NUMERIC);
.import --csv --skip 1 --schema temp sales.csv staged
INSERT OR IGNORE INTO fact_sales
    SELECT s.orderlineid, replace(s.orderdate, '-', ''),
           coalesce((SELECT sk FROM dim_customer WHERE id_customer = s.customerid AND valid_from <= s.orderdate
                     ORDER BY valid_from DESC LIMIT 1),
                    (SELECT sk FROM dim_customer WHERE id_customer = s.customerid ORDER BY valid_from LIMIT 1), 0),
           coalesce(p.id_prod, 0), s.quantity, s.amount
    FROM staged s LEFT JOIN dim_product p ON p.id_prod = s.prod_id;
COMMIT;
