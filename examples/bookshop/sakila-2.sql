-- 2 March: the bad ISBN is fixed, so its sale can load. A book is sold out, and deleted.
UPDATE book SET isbn = '0000000003', last_update = '2024-03-02 09:00:00' WHERE id = 3;
INSERT INTO orders VALUES (3, 1, '2024-03-02');
INSERT INTO order_item VALUES (4, 3, 2, 1, 9.90);
DELETE FROM book WHERE id = 2;
