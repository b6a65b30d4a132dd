-- name: order_page
-- weight: 200
-- params: 101
SELECT o.placed_at, p.title, l.quantity
FROM orders o
JOIN order_lines l ON l.order_id = o.id
JOIN products p ON p.id = l.product_id
WHERE o.id = ?
ORDER BY l.line;

-- name: neighbours
-- weight: 20
-- params: 'Utrecht'
SELECT first_name, last_name FROM customers WHERE city = ?;

-- name: best_sellers
SELECT p.title, sum(l.quantity) AS sold
FROM products p
JOIN order_lines l ON l.product_id = p.id
GROUP BY p.title
ORDER BY sold DESC;
