-- What is particular to MySQL, on Sakila.
SELECT CONCAT(first_name, ' ', last_name) AS name FROM actor WHERE first_name = 'joe ' OR last_name LIKE '%gen%' ORDER BY name;
SELECT rating, COUNT(*), AVG(length), AVG(rental_rate), SUM(length) / COUNT(*) FROM film GROUP BY rating ORDER BY rating;
SELECT city FROM city ORDER BY city LIMIT 100, 50;
SELECT DATE_FORMAT(payment_date, '%M %Y') AS month, SUM(amount) FROM payment GROUP BY month ORDER BY month;
SELECT rental_id, DATEDIFF(return_date, rental_date), TIMESTAMPDIFF(HOUR, rental_date, return_date), DAYNAME(rental_date), WEEK(rental_date), LAST_DAY(rental_date) FROM rental WHERE customer_id = 75;
SELECT f.title, r.rental_id FROM rental r JOIN inventory i USING (inventory_id) JOIN film f USING (film_id) WHERE r.return_date > DATE_ADD(r.rental_date, INTERVAL f.rental_duration DAY) AND r.customer_id < 5;
SELECT c.name, GROUP_CONCAT(DISTINCT f.rating ORDER BY f.rating SEPARATOR '/') FROM category c JOIN film_category USING (category_id) JOIN film f USING (film_id) GROUP BY c.name;
SELECT store_id, SUM(active), SUM(IF(active, 0, 1)), ROUND(100 * SUM(active) / COUNT(*), 1), SUM(active) / COUNT(*) * 100 FROM customer GROUP BY store_id;
SELECT title, length DIV 60, length % 60, length / 7, TRUNCATE(replacement_cost / rental_rate, 2), CONCAT('$', rental_rate) FROM film WHERE rating IN ('g', 'PG-13') AND title REGEXP '^a.*r$';
SELECT SUBSTRING_INDEX(email, '@', 1), LOWER(last_name), LOCATE('a', first_name), CHAR_LENGTH(email), SUBSTRING(email, -3), REVERSE(first_name) FROM customer LIMIT 30;
SELECT YEAR(rental_date), MONTH(rental_date), DATE(rental_date) AS day, COUNT(*) FROM rental WHERE rental_date BETWEEN '2005-05-25' AND '2005-06-16' GROUP BY 1, 2, 3;
SELECT a.first_name, a.last_name, c.customer_id FROM actor a JOIN customer c ON c.last_name = a.last_name;
SELECT DISTINCT district FROM address WHERE district >= 'sa' ORDER BY district DESC;
SELECT title FROM film WHERE FIND_IN_SET('Trailers', special_features) > 0 AND description LIKE '%shark%' AND release_year = 2006;
SELECT customer_id, SUM(amount) AS paid, RANK() OVER (ORDER BY SUM(amount) DESC) FROM payment GROUP BY customer_id HAVING paid > (SELECT AVG(amount) * 40 FROM payment);
SELECT MIN(title), MAX(rating), IFNULL(MAX(original_language_id), 'none'), COUNT(DISTINCT special_features) FROM film;
SELECT a.address, ci.city, a.address2 <=> NULL FROM address a RIGHT JOIN city ci ON ci.city_id = a.city_id WHERE ci.city LIKE 'b%';
