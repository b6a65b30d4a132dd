-- In the manner of Django, Rails, Hibernate and Prisma on MySQL, and of report writers, on Sakila.
-- params: 'ACADEMY%'
SELECT `film`.`film_id`, `film`.`title` FROM `film` WHERE `film`.`title` LIKE BINARY %s ORDER BY `film`.`title` ASC LIMIT 21;
SELECT `customer`.`store_id`, COUNT(`customer`.`customer_id`) AS `n` FROM `customer` WHERE `customer`.`active` = True GROUP BY `customer`.`store_id` ORDER BY NULL;
SELECT CAST(DATE_FORMAT(`payment`.`payment_date`, '%Y-%m-01 00:00:00') AS DATETIME) AS `month`, SUM(`payment`.`amount`) AS `total` FROM `payment` GROUP BY 1 ORDER BY 1 ASC;
SELECT `actor`.`actor_id`, CONCAT_WS('', `actor`.`first_name`, CONCAT_WS('', ' ', `actor`.`last_name`)) AS `name` FROM `actor` ORDER BY `actor`.`actor_id` LIMIT 18446744073709551615 OFFSET 190;
SELECT 1 AS one FROM `customer` WHERE `customer`.`email` = BINARY 'MARY.SMITH@sakilacustomer.org' AND `customer`.`customer_id` != 2 LIMIT 1;
SELECT DISTINCT `film`.`title` AS alias_0, `film`.`film_id` FROM `film` LEFT OUTER JOIN `film_actor` ON `film_actor`.`film_id` = `film`.`film_id` WHERE `film_actor`.`actor_id` = 7 ORDER BY `film`.`title` ASC LIMIT 10 OFFSET 10;
-- params: 'PG', 20, 10
select f1_0.film_id,f1_0.title,f1_0.rating from film f1_0 where f1_0.rating=? order by f1_0.title limit ?,?;
-- params: '%AN%'
select c1_0.customer_id from customer c1_0 where upper(c1_0.first_name) like upper(?) escape '\\' and exists(select 1 from rental r1_0 where r1_0.customer_id=c1_0.customer_id and r1_0.return_date is null);
-- params: 'son', 5, 0
SELECT `sakila`.`actor`.`actor_id`, `sakila`.`actor`.`last_name` FROM `sakila`.`actor` WHERE `sakila`.`actor`.`last_name` LIKE CONCAT('%', ?, '%') ORDER BY `sakila`.`actor`.`actor_id` ASC LIMIT ? OFFSET ?;
SELECT rating, rental_duration, COUNT(*), SUM(replacement_cost) FROM film GROUP BY rating, rental_duration WITH ROLLUP;
SELECT IFNULL(c.name, 'All') AS category, ROUND(AVG(f.length), 1) AS minutes FROM film f JOIN film_category USING (film_id) JOIN category c USING (category_id) GROUP BY c.name WITH ROLLUP HAVING COUNT(*) > 60;
SELECT YEAR(payment_date) AS y, MONTH(payment_date) AS m, SUM(amount) FROM payment GROUP BY y, m WITH ROLLUP LIMIT 4;
SELECT staff_id, SUM(amount) FROM payment WHERE amount < 0 GROUP BY staff_id WITH ROLLUP;
SELECT DATE(CONVERT_TZ(rental_date, '+00:00', '-05:00')) AS day, COUNT(*) FROM rental GROUP BY day;
