-- EbookStore on 1 March 2024.
CREATE TABLE books (id INTEGER PRIMARY KEY, isbn VARCHAR(13), title VARCHAR(100),
                    summary VARCHAR(200), last_update DATETIME);
CREATE TABLE users (id INTEGER PRIMARY KEY, tin VARCHAR(9), first_name VARCHAR(40),
                    last_name VARCHAR(40), gender CHAR(1), last_update DATETIME);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER, placed_on DATE);
CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_id INTEGER, book_id INTEGER,
                          price DECIMAL(6,2));

INSERT INTO books VALUES
    (10, '0000000001', 'Os Maias', 'Three generations of a family', '2024-02-01 12:00:00'),
    (11, '0000000004', 'Iracema', 'A legend', '2024-02-02 12:00:00');
INSERT INTO users VALUES (7, '100000001', 'Customer', 'One', 'F', '2024-01-15 08:00:00');
INSERT INTO orders VALUES (1, 7, '2024-03-01');
INSERT INTO order_lines VALUES (1, 1, 11, 4.99);
