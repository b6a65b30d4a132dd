-- SQLite: stage the customers, compare them with the current versions, and apply the changes.
PRAGMA temp_store = memory;
PRAGMA cache_size = -400000;
BEGIN;
CREATE TEMP TABLE staged (id_customer INTEGER PRIMARY KEY, firstname TEXT, lastname TEXT, address1 TEXT, city TEXT,
    state TEXT, zip TEXT, country TEXT, email TEXT, phone TEXT, age INTEGER, income INTEGER, gender TEXT);
.import --csv --skip 1 --schema temp customers_new.csv staged
UPDATE dim_customer AS d SET valid_to = '2009-01-01', is_current = 0
    WHERE is_current AND NOT EXISTS (
        SELECT 1 FROM staged s WHERE s.id_customer = d.id_customer
        AND (s.firstname, s.lastname, s.address1, s.city, s.state, s.zip, s.country, s.email, s.phone, s.age, s.income, s.gender)
         IS (d.firstname, d.lastname, d.address1, d.city, d.state, d.zip, d.country, d.email, d.phone, d.age, d.income, d.gender));
INSERT INTO dim_customer
    SELECT NULL, *, '2009-01-01', NULL, 1 FROM staged s
    WHERE NOT EXISTS (SELECT 1 FROM dim_customer d WHERE d.id_customer = s.id_customer AND d.is_current);
COMMIT;
