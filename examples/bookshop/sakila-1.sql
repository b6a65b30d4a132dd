-- SakilaBooks on 1 March 2024. These scripts run on SQLite and on MySQL.
CREATE TABLE book (id INTEGER PRIMARY KEY, isbn VARCHAR(13), title VARCHAR(100),
                   description VARCHAR(200), last_update DATETIME);
CREATE TABLE customer (id INTEGER PRIMARY KEY, tin VARCHAR(9), first_name VARCHAR(40),
                       last_name VARCHAR(40), last_update DATETIME);
CREATE TABLE inventory (id INTEGER PRIMARY KEY, book_id INTEGER, store_id INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, order_date DATE);
CREATE TABLE order_item (id INTEGER PRIMARY KEY, order_id INTEGER, inventory_id INTEGER,
                         quantity INTEGER, unit_price DECIMAL(6,2));
CREATE VIEW orders_view AS
    SELECT i.id AS order_item_id, i.order_id, s.book_id, o.customer_id, o.order_date, i.quantity,
           i.unit_price
    FROM order_item i JOIN orders o ON o.id = i.order_id JOIN inventory s ON s.id = i.inventory_id;

INSERT INTO book VALUES
    (1, '0000000001', ' Os Maias ', 'A family in Lisbon', '2024-01-10 09:00:00'),
    (2, '0000000002', 'Dom Casmurro', NULL, '2024-01-11 09:00:00'),
    (3, '003', 'Mensagem', 'Poems', '2024-01-12 09:00:00');
INSERT INTO customer VALUES
    (1, '100000001', 'Customer', 'One', '2024-02-01 10:00:00'),
    (2, '100000002', 'Customer', 'Two', '2024-02-02 10:00:00');
INSERT INTO inventory VALUES (1, 1, 1), (2, 2, 1), (3, 3, 1), (4, 1, 2);
INSERT INTO orders VALUES (1, 1, '2024-03-01'), (2, 2, '2024-03-01');
INSERT INTO order_item VALUES (1, 1, 1, 2, 12.50), (2, 1, 4, 1, 12.50), (3, 2, 3, 1, 8.00);
