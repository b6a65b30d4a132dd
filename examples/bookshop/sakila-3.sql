-- 3 March: a quantity is corrected, a line is cancelled, and a February order turns up.
UPDATE order_item SET quantity = 3 WHERE id = 1;
DELETE FROM order_item WHERE id = 2;
INSERT INTO orders VALUES (4, 2, '2024-02-28');
INSERT INTO order_item VALUES (5, 4, 1, 1, 12.00);
