-- Harder queries on Northwind in SQLite.
WITH RECURSIVE chain(id, name, level) AS (SELECT EmployeeID, LastName, 0 FROM Employees WHERE ReportsTo IS NULL UNION ALL SELECT e.EmployeeID, e.LastName, c.level + 1 FROM Employees e JOIN chain c ON e.ReportsTo = c.id) SELECT * FROM chain ORDER BY level, name;
SELECT c.CompanyName, o.OrderID, CASE WHEN o.ShippedDate IS NULL THEN 'Not shipped' ELSE o.ShippedDate END AS status FROM Customers c JOIN Orders o ON o.CustomerID = c.CustomerID WHERE o.OrderDate LIKE '1998-05%';
SELECT p.ProductName, SUM(CASE WHEN strftime('%m', o.OrderDate) IN ('01','02','03') THEN d.Quantity * d.UnitPrice ELSE 0 END) AS q1, SUM(CASE WHEN strftime('%m', o.OrderDate) BETWEEN '04' AND '06' THEN d.Quantity * d.UnitPrice ELSE 0 END) AS q2 FROM Products p JOIN "Order Details" d ON d.ProductID = p.ProductID JOIN Orders o ON o.OrderID = d.OrderID WHERE o.OrderDate BETWEEN '1997-01-01' AND '1997-12-31' GROUP BY p.ProductName;
SELECT CustomerID FROM Customers c WHERE NOT EXISTS (SELECT * FROM Shippers s WHERE NOT EXISTS (SELECT * FROM Orders o WHERE o.CustomerID = c.CustomerID AND o.ShipVia = s.ShipperID));
SELECT ProductName, UnitPrice FROM Products p1 WHERE 3 > (SELECT COUNT(DISTINCT UnitPrice) FROM Products p2 WHERE p2.UnitPrice > p1.UnitPrice);
SELECT FirstName, (strftime('%Y', 'now') - strftime('%Y', BirthDate)) - (strftime('%m-%d', 'now') < strftime('%m-%d', BirthDate)) AS age, HireDate - BirthDate FROM Employees;
SELECT * FROM Products NATURAL JOIN Categories WHERE UnitsInStock = 0;
SELECT o.OrderID, c.CompanyName, ROUND(SUM(d.UnitPrice * d.Quantity * (1 - d.Discount)), 2) AS total FROM Orders o, Customers c, "Order Details" d WHERE o.CustomerID = c.CustomerID AND d.OrderID = o.OrderID GROUP BY o.OrderID ORDER BY total DESC LIMIT 10;
SELECT OrderID, ROUND(SUM(UnitPrice * Quantity * (1 - Discount)), 2) FROM "Order Details" GROUP BY OrderID;
SELECT Country, GROUP_CONCAT(DISTINCT City), COUNT(Fax) * 1.0 / COUNT(*) FROM Customers GROUP BY Country HAVING COUNT(DISTINCT City) > 2;
SELECT SUBSTR(OrderDate, 1, 7) AS ym, COUNT(*), ROUND((COUNT(*) - LAG(COUNT(*)) OVER w) * 100.0 / LAG(COUNT(*)) OVER w, 2) || '%' AS growth FROM Orders GROUP BY ym WINDOW w AS (ORDER BY SUBSTR(OrderDate, 1, 7));
SELECT e.FirstName, (SELECT GROUP_CONCAT(TRIM(t.TerritoryDescription), ', ') FROM EmployeeTerritories et JOIN Territories t ON t.TerritoryID = et.TerritoryID WHERE et.EmployeeID = e.EmployeeID) FROM Employees e;
SELECT CategoryID, AVG(UnitPrice) FROM Products GROUP BY CategoryID HAVING AVG(UnitPrice) = (SELECT MAX(a) FROM (SELECT AVG(UnitPrice) AS a FROM Products GROUP BY CategoryID));
SELECT ContactName, SUBSTR(ContactName, 1, INSTR(ContactName, ' ') - 1), IIF(Fax IS NULL, Phone, Fax) FROM Customers WHERE ContactTitle GLOB '[A-M]*' AND PostalCode NOT LIKE '%-%' ORDER BY LENGTH(ContactName) DESC, ContactName COLLATE NOCASE;
WITH RECURSIVE months(m) AS (SELECT '1997-01-01' UNION ALL SELECT date(m, '+1 month') FROM months WHERE m < '1997-12-01') SELECT m, COUNT(o.OrderID) FROM months LEFT JOIN Orders o ON strftime('%Y-%m', o.OrderDate) = strftime('%Y-%m', m) GROUP BY m;
SELECT (SELECT COUNT(*) FROM Customers) AS customers, (SELECT COUNT(*) FROM Orders) AS orders, (SELECT ROUND(AVG(Freight), 2) FROM Orders);
SELECT ProductID, ProductName FROM Products WHERE ProductID IN (SELECT ProductID FROM "Order Details" GROUP BY ProductID ORDER BY SUM(Quantity) DESC LIMIT 5);
