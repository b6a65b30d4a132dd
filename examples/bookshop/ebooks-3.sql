-- 3 March: the user arrives, and is someone whom the shops already know.
INSERT INTO users VALUES (8, '100000002', 'Customer', 'Second', 'M', '2024-03-03 08:00:00');
