-- In the manner of Django, Rails and Prisma on SQLite, and of its report writers, on Chinook.
-- params: 5, 1
SELECT "Album".* FROM "Album" WHERE "Album"."AlbumId" = ? LIMIT ?;
-- params: 'Brazil', 2, 1
SELECT "Customer".* FROM "Customer" WHERE "Customer"."Country" = ? ORDER BY "Customer"."CustomerId" ASC LIMIT ? OFFSET ?;
-- params: 'luisg@embraer.com.br', 1
SELECT 1 AS one FROM "Customer" WHERE LOWER("Customer"."Email") = LOWER(?) LIMIT ?;
-- params: '%love%'
SELECT "Track"."TrackId", "Track"."Name" FROM "Track" WHERE "Track"."Name" LIKE ? ESCAPE '\' ORDER BY "Track"."Name" ASC LIMIT 21;
-- params: 1, 100
SELECT COUNT(*) FROM (SELECT DISTINCT "Album"."AlbumId" FROM "Album" INNER JOIN "Track" ON "Track"."AlbumId" = "Album"."AlbumId" WHERE "Track"."GenreId" = ? LIMIT ?) subquery_for_count;
-- params: 1, 2, 3, -1, 0
SELECT `main`.`Track`.`TrackId`, `main`.`Track`.`Name`, `main`.`Track`.`AlbumId` FROM `main`.`Track` WHERE `main`.`Track`.`AlbumId` IN (?,?,?) LIMIT ? OFFSET ?;
-- params: 10, 0
SELECT `main`.`Artist`.`ArtistId`, COALESCE(`aggr_selection_0_Album`.`_aggr_count_albums`, 0) AS `_aggr_count_albums` FROM `main`.`Artist` LEFT JOIN (SELECT `main`.`Album`.`ArtistId`, COUNT(*) AS `_aggr_count_albums` FROM `main`.`Album` WHERE 1=1 GROUP BY `main`.`Album`.`ArtistId`) AS `aggr_selection_0_Album` ON (`main`.`Artist`.`ArtistId` = `aggr_selection_0_Album`.`ArtistId`) WHERE 1=1 ORDER BY `main`.`Artist`.`ArtistId` ASC LIMIT ? OFFSET ?;
-- params: 'USA', -1, 0
SELECT `main`.`Employee`.`EmployeeId` FROM `main`.`Employee` WHERE (`main`.`Employee`.`EmployeeId`) NOT IN (SELECT `t1`.`SupportRepId` FROM `main`.`Customer` AS `t1` WHERE (NOT `t1`.`Country` = ? AND `t1`.`SupportRepId` IS NOT NULL)) LIMIT ? OFFSET ?;
SELECT "Invoice"."CustomerId", (CAST(SUM("Invoice"."Total") AS NUMERIC)) AS "spent" FROM "Invoice" GROUP BY "Invoice"."CustomerId" HAVING (CAST(SUM("Invoice"."Total") AS NUMERIC)) > 45 ORDER BY 2 DESC;
-- params: 1
SELECT "Artist"."ArtistId", EXISTS(SELECT ? AS "a" FROM "Album" U0 WHERE U0."ArtistId" = ("Artist"."ArtistId") LIMIT 1) AS "has_album" FROM "Artist";
SELECT rowid, Name FROM Genre WHERE rowid > 20 ORDER BY rowid DESC;
SELECT t._rowid_, a.oid, a.Title FROM Track t JOIN Album a ON a.ROWID = t.AlbumId WHERE t.rowid IN (SELECT MIN(rowid) FROM Track GROUP BY GenreId);
-- params: skip = 10, take = 5
SELECT Name FROM Artist ORDER BY Name LIMIT :skip, :take;
-- params: page = 3, size = 20
SELECT TrackId, COUNT(*) OVER () AS total FROM Track ORDER BY TrackId LIMIT :size OFFSET (:page - 1) * :size;
