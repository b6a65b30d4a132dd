-- In the manner of Django, Rails, Hibernate and Prisma on PostgreSQL, and of report writers, on Chinook.
-- params: '%rock%'
SELECT "album"."album_id", "album"."title" FROM "album" WHERE UPPER("album"."title"::text) LIKE UPPER(%s) ORDER BY "album"."album_id" DESC LIMIT 21;
-- params: 'month', 'UTC'
SELECT DATE_TRUNC(%s, "invoice"."invoice_date" AT TIME ZONE %s) AS "month", SUM("invoice"."total") AS "sum" FROM "invoice" GROUP BY 1 ORDER BY 1 ASC;
SELECT ("invoice"."invoice_date" AT TIME ZONE 'UTC')::date AS "day", COUNT("invoice"."invoice_id") FILTER (WHERE "invoice"."total" > 5) AS "big" FROM "invoice" WHERE EXTRACT(MONTH FROM "invoice"."invoice_date" AT TIME ZONE 'UTC') = 3 GROUP BY 1;
SELECT "customer"."customer_id", (SELECT U0."total" FROM "invoice" U0 WHERE U0."customer_id" = ("customer"."customer_id") ORDER BY U0."invoice_date" DESC LIMIT 1) AS "latest" FROM "customer" WHERE NOT ("customer"."state" = 'CA' AND "customer"."state" IS NOT NULL);
SELECT "col1", "col2" FROM (SELECT * FROM (SELECT "track"."track_id" AS "col1", "track"."album_id" AS "col2", ROW_NUMBER() OVER (PARTITION BY "track"."album_id" ORDER BY "track"."track_id" DESC) AS "qual0" FROM "track" WHERE "track"."album_id" IN (1, 2, 3)) "qualify" WHERE "qual0" <= 2) "qualify_mask";
SELECT "artist"."artist_id" AS t0_r0, "artist"."name" AS t0_r1, "album"."album_id" AS t1_r0, "album"."title" AS t1_r1 FROM "artist" LEFT OUTER JOIN "album" ON "album"."artist_id" = "artist"."artist_id" WHERE "artist"."artist_id" IN (1, 25, 90) /*application='Shop',controller='artists'*/;
-- params: 1, 10, 20
select t1_0.track_id,t1_0.name,a1_0.title from track t1_0 left join album a1_0 on a1_0.album_id=t1_0.album_id where t1_0.genre_id=? order by t1_0.track_id offset ? rows fetch first ? rows only;
-- params: '%Love%'
select count(t1_0.track_id) from track t1_0 where t1_0.name like replace(?,'\','\\') and not(t1_0.composer like 'A%' escape '');
-- params: '{1,2,3}'
select a1_0.album_id,a1_0.title from album a1_0 where a1_0.artist_id = any (?);
select p1_0.playlist_id,t1_1.name from playlist p1_0 left join (playlist_track t1_0 join track t1_1 on t1_1.track_id=t1_0.track_id) on p1_0.playlist_id=t1_0.playlist_id where p1_0.playlist_id in (2, 9, 18);
-- params: 'Canada', 0
SELECT COUNT(*) AS "_count$_all", SUM("total") AS "_sum$total" FROM (SELECT "public"."invoice"."invoice_id", "public"."invoice"."total" FROM "public"."invoice" WHERE "public"."invoice"."billing_country" = $1 OFFSET $2) AS "sub";
-- params: 100, 5, 1
SELECT "public"."track"."track_id", "public"."track"."milliseconds" FROM "public"."track" WHERE "public"."track"."milliseconds" >= (SELECT "public"."track"."milliseconds" FROM "public"."track" WHERE ("public"."track"."track_id") = ($1)) ORDER BY "public"."track"."milliseconds" ASC LIMIT $2 OFFSET $3;
SELECT billing_country, billing_state, SUM(total), GROUPING(billing_country, billing_state) FROM invoice GROUP BY GROUPING SETS ((billing_country, billing_state), (billing_country), ());
SELECT genre_id, percentile_cont(0.5) WITHIN GROUP (ORDER BY milliseconds) AS median, percentile_disc(0.9) WITHIN GROUP (ORDER BY milliseconds) FROM track GROUP BY genre_id;
SELECT track_id FROM track WHERE genre_id <> ALL (ARRAY[1, 2, 3, 4, 7]) AND media_type_id = ANY ('{1,2}'::int[]);
