"""Workloads for the sample databases, as their applications might run them."""

CHINOOK = """
-- name: invoice
-- weight: 50
-- params: 12
SELECT i.InvoiceDate, t.Name, l.Quantity FROM Invoice i
JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId JOIN Track t ON t.TrackId = l.TrackId
WHERE i.InvoiceId = ?;
-- name: album
-- weight: 30
SELECT * FROM Album JOIN Artist USING (ArtistId) JOIN Track USING (AlbumId)
WHERE Album.Title = :title;
-- name: playlist
-- weight: 5
SELECT t.Name FROM Playlist p, PlaylistTrack pt, Track t
WHERE p.PlaylistId = pt.PlaylistId AND pt.TrackId = t.TrackId AND p.Name = 'Grunge';
-- name: genre_sales
SELECT g.Name, sum(l.UnitPrice) FROM InvoiceLine l JOIN Track t ON t.TrackId = l.TrackId
JOIN Genre g ON g.GenreId = t.GenreId GROUP BY g.Name;
-- name: managers
-- weight: 10
SELECT e.LastName, m.LastName FROM Employee e LEFT JOIN Employee m ON m.EmployeeId = e.ReportsTo;
-- name: buyers
SELECT Email FROM Customer c
WHERE EXISTS (SELECT 1 FROM Invoice i WHERE i.CustomerId = c.CustomerId AND i.Total > 20);
-- name: reprice
-- weight: 2
UPDATE Track SET UnitPrice = 1.29 WHERE TrackId = ?;
"""

SAKILA = """
-- name: film_page
-- weight: 100
SELECT f.title, a.last_name, l.name FROM film f JOIN film_actor fa USING (film_id)
JOIN actor a USING (actor_id) JOIN language l ON l.language_id = f.language_id WHERE f.film_id = ?;
-- name: history
-- weight: 40
SELECT r.rental_date, f.title FROM customer c JOIN rental r USING (customer_id)
JOIN inventory i USING (inventory_id) JOIN film f USING (film_id) WHERE c.email = ?;
-- name: addresses
-- weight: 5
SELECT c.last_name, ci.city, co.country FROM customer c JOIN address a USING (address_id)
JOIN city ci USING (city_id) JOIN country co USING (country_id) ORDER BY c.last_name LIMIT 50;
-- name: takings
WITH paid AS (SELECT staff_id, sum(amount) AS total FROM payment GROUP BY staff_id)
SELECT s.last_name, total FROM staff s JOIN paid USING (staff_id);
-- name: by_category
SELECT c.name, count(*) FROM category c JOIN film_category fc USING (category_id)
JOIN film f USING (film_id) WHERE f.length > 120 GROUP BY c.name;
-- name: rent
-- weight: 20
INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (?, ?, ?, ?);
"""

NORTHWIND = """
-- weight: 30
SELECT * FROM Orders o JOIN [Order Details] d ON d.OrderID = o.OrderID
JOIN Products p ON p.ProductID = d.ProductID WHERE o.CustomerID = 'ALFKI';
SELECT c.CategoryName, sum(d.Quantity) FROM `Order Details` d JOIN Products p USING (ProductID)
JOIN Categories c USING (CategoryID) GROUP BY 1;
-- weight: 5
SELECT e.LastName, t.TerritoryDescription FROM Employees e
JOIN EmployeeTerritories USING (EmployeeID)
JOIN Territories t USING (TerritoryID);
SELECT CompanyName FROM Customers
WHERE CustomerID IN (SELECT CustomerID FROM Orders WHERE Freight > 500)
UNION SELECT CompanyName FROM Suppliers WHERE Country = 'Japan';
"""
