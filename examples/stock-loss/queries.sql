-- The products of which more were put on sale than are sold or in stock.
-- name: stock_loss
SELECT p.code, p.name, p.quantity - coalesce(s.sold, 0) - i.quantity AS lost
FROM products p
JOIN inventory i ON i.code = p.code
LEFT JOIN (SELECT code, sum(quantity) AS sold FROM sales GROUP BY code) s ON s.code = p.code
WHERE p.quantity <> coalesce(s.sold, 0) + i.quantity
ORDER BY p.code;
