-- 2 March: a new title starts a version. An order names a user who has not arrived yet.
UPDATE books SET title = 'Os Maias: Episodios', last_update = '2024-03-02 12:00:00' WHERE id = 10;
INSERT INTO orders VALUES (2, 8, '2024-03-02');
INSERT INTO order_lines VALUES (2, 2, 10, 6.50);
