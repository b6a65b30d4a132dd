-- `warehouse check` needs the columns and the constraints, but no rows.
CREATE TABLE product (id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, name TEXT NOT NULL);
CREATE TABLE sale (id INTEGER PRIMARY KEY, product_id INTEGER NOT NULL, sold_on DATE NOT NULL,
                   quantity INTEGER);
