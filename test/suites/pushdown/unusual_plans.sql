SELECT id, one FROM items LEFT JOIN (SELECT item, 1 AS one FROM sales) s ON id = item WHERE item IS NULL;
SELECT count(one) FROM items LEFT JOIN (SELECT item, 1 AS one FROM sales) s ON id = item WHERE item IS NULL;
SELECT id FROM items LEFT JOIN (SELECT item, 1 AS one FROM sales) s ON id = item WHERE item IS NULL AND one IS NULL;
SELECT two, count(*) FROM items LEFT JOIN (SELECT item, 2 AS two FROM sales) s ON id = item WHERE item > 0 GROUP BY
    two;
SELECT id, two FROM items LEFT JOIN (SELECT item, 2 AS two FROM sales) s ON id = item WHERE item > 0 ORDER BY two,
    id LIMIT 2;
SELECT NOT (one IS NULL), count(*) FROM items LEFT JOIN (SELECT item, 1 AS one FROM sales) s ON id = item GROUP BY
    one IS NULL;
SELECT count(*) FROM items LEFT JOIN (SELECT item, 1 AS one FROM sales) s ON id = item GROUP BY one IS NULL HAVING
    NOT (one IS NULL) OR count(*) > 9;
SELECT i, s FROM items i FULL JOIN sales s ON id = item;
SELECT count(i.tableoid), count(s.*) FROM items i LEFT JOIN sales s ON id = item;
SELECT id, c FROM items i LEFT JOIN LATERAL (SELECT item, i.x AS c FROM sales) s ON id = item;
SELECT id, c FROM items i LEFT JOIN LATERAL (SELECT item, coalesce(i.x, n) AS c FROM sales JOIN stock k USING (n)) s
    ON id = item;
WITH RECURSIVE r(n) AS (SELECT min(id) FROM items UNION ALL SELECT r.n + 1 FROM r JOIN (SELECT item FROM sales JOIN
    stock ON id = item GROUP BY 1) s ON item = r.n) SELECT * FROM r;
WITH RECURSIVE r(n) AS (SELECT 1::bigint UNION ALL SELECT r.n + 1 FROM r WHERE r.n < (SELECT count(*) FROM sales
    WHERE item = r.n)) SELECT * FROM r;
WITH c AS MATERIALIZED (SELECT item, sum(n) n FROM sales GROUP BY 1) SELECT id, (SELECT max(n) FROM c) FROM items
    JOIN c ON id = item;
WITH c AS MATERIALIZED (SELECT item, sum(n) n FROM sales GROUP BY 1) SELECT id FROM items JOIN c ON id = item ORDER
    BY id LIMIT (SELECT count(*) - 3 FROM c);
WITH c AS MATERIALIZED (SELECT item FROM sales) SELECT count(*) FROM items JOIN c ON id = item GROUP BY x HAVING
    random() < (SELECT count(*) FROM c);
SELECT max(x) FROM items WHERE x = 2;
SELECT id FROM items WHERE x >= (SELECT max(n) FROM sales WHERE n = 2);
SELECT id FROM items WHERE x >= (SELECT max(n) FROM sales WHERE n = id);
SELECT id FROM items WHERE x < (SELECT max(n) + (SELECT x) FROM sales WHERE item = id);
SELECT id FROM items i WHERE x < (SELECT max(n) FROM sales WHERE item = (SELECT i.id));
SELECT id FROM items i WHERE x <= (SELECT count(*) FROM sales s WHERE item = i.id AND n >= (SELECT min(n) FROM stock
    k WHERE k.id = i.id));
SELECT id FROM items i WHERE 0 < (SELECT count(*) FROM sales s WHERE item = i.id AND ds = i.x::text);
SELECT id FROM items i WHERE 1 = (SELECT count(*) FROM sales s LEFT JOIN stock k ON k.id = item WHERE coalesce(k.n,
    3) = i.x);
SELECT id FROM items i WHERE (SELECT bool_or(n > 1) FROM sales WHERE item = id) IS NOT TRUE;
SELECT id FROM items i WHERE (SELECT count(*) + 1 FROM sales WHERE item = id) = 1;
SELECT id FROM items i WHERE (SELECT count(*) + max(n) FROM sales WHERE item = id) IS NULL;
SELECT x FROM items i GROUP BY x HAVING 1 < (SELECT count(*) FROM sales WHERE n <= max(i.id));
SELECT x, grouping(x), count(*) FROM items JOIN stock USING (id) GROUP BY GROUPING SETS ((x), ());
SELECT grouping(x), count(*) FROM items GROUP BY x;
SELECT count(*) FROM items GROUP BY ();
SELECT count(*) FROM items WHERE false GROUP BY GROUPING SETS ((), ());
SELECT one, count(*) FROM (SELECT 1 AS one, id FROM items) i JOIN stock USING (id) GROUP BY ROLLUP (one);
SELECT id, sum(n) OVER (ORDER BY id ROWS (SELECT count(*) FROM stock) PRECEDING) FROM items JOIN stock USING (id);
SELECT * FROM (SELECT id, row_number() OVER (ORDER BY id) r FROM items) i JOIN stock USING (id) WHERE r < 3;
SELECT id FROM items JOIN stock USING (id) WHERE (SELECT count(*) FROM sales) > 100;
SELECT id, n FROM items LEFT JOIN stock k USING (id) WHERE current_date > '2000-01-01';
SELECT i.id, n FROM items i LEFT JOIN stock k ON i.id = k.id AND current_date < '2000-01-01';
SELECT i.id, n FROM items i FULL JOIN (SELECT * FROM stock WHERE current_date < '2000-01-01') k ON i.id = k.id;
SELECT i.id, n FROM items i LEFT JOIN (SELECT * FROM stock WHERE false) k ON i.id = k.id;
SELECT i.id, s.n, k.n FROM items i LEFT JOIN sales s ON i.id = item LEFT JOIN stock k ON k.id = s.n WHERE
    upper(coalesce(s.ds, 'x')) || coalesce(k.n, 0) <> 'q';
SELECT i.id, s.n, k.n FROM items i LEFT JOIN (sales s LEFT JOIN stock k ON k.id = s.n) ON i.id = item WHERE
    upper(coalesce(s.ds, 'x')) || coalesce(k.n, 0) <> 'q';
SELECT id, a, b FROM items FULL JOIN (SELECT item AS id, 1 AS a FROM sales) s USING (id) FULL JOIN (SELECT id, 2 AS
    b FROM stock) k USING (id);
SELECT i.id, z FROM items i LEFT JOIN (SELECT item, coalesce(one, 5) AS z FROM sales LEFT JOIN (SELECT id, 1 AS one
    FROM stock) k ON k.id = item) s ON i.id = item;
SELECT i.id, one FROM items i LEFT JOIN (stock k JOIN (SELECT 1 AS one) o ON true) ON i.id = k.id;
SELECT i.id, t FROM items i LEFT JOIN (SELECT id, current_date > '2000-01-01' AS t FROM stock) k ON i.id = k.id;
SELECT i.id FROM items i, stock k WHERE i.id = 1 AND k.id = 1;
SELECT i.id, s.n FROM items i LEFT JOIN (SELECT * FROM sales WHERE n = 1) s ON item = i.id, stock k WHERE k.id = 1
    AND i.x = 1;
SELECT id FROM items WHERE (id, x) IN (SELECT item, n FROM sales);
SELECT id FROM items WHERE id NOT IN (SELECT item FROM sales WHERE false);
SELECT id FROM items WHERE x NOT IN (SELECT count(*) FROM sales WHERE n > 100);
SELECT id FROM items WHERE 2 NOT IN (SELECT n FROM stock) AND x > 1;
SELECT id FROM items WHERE x NOT IN (SELECT 2 FROM stock);
SELECT DISTINCT 1 FROM items;
SELECT DISTINCT count(*) FROM items WHERE id < 0;
SELECT DISTINCT v FROM (SELECT NULL::int AS v FROM items LIMIT 9) s;
SELECT count(*) FROM (SELECT FROM items GROUP BY ()) s;
SELECT count(*) FROM (SELECT count(*) FROM items) s;
SELECT count(*) FROM (SELECT DISTINCT ON (sold) id FROM items) s;
SELECT sum(id), count(DISTINCT 1), sum(1), max('a'), count(NULL), avg(1.50) FROM items;
SELECT id FROM items WHERE EXISTS (SELECT FROM sales WHERE item = id) OR x = 2;
SELECT id FROM items WHERE x > 0 ORDER BY (SELECT 1), id DESC LIMIT 1;
SELECT id FROM items WHERE x > 0 ORDER BY id USING > LIMIT 1 OFFSET NULL;
SELECT name FROM items WHERE x > 0 ORDER BY name USING ~<~ LIMIT 1;
SELECT id FROM stock k JOIN items USING (id) ORDER BY id LIMIT 1 FOR UPDATE OF k;
SELECT id FROM (SELECT id FROM stock WHERE n > 0 FOR SHARE) k JOIN items USING (id);
SELECT count(*) FROM (SELECT id FROM items UNION ALL SELECT max(item) FROM sales GROUP BY ds) u JOIN stock USING (id);
SELECT m * 2, m > 1 FROM (SELECT avg(paid) m, item FROM sales GROUP BY item) s LEFT JOIN stock ON id = item ORDER BY
    m LIMIT 2;
SELECT id, m FROM stock LEFT JOIN (SELECT avg(n) m, item FROM sales WHERE item > 1 GROUP BY item) s ON id = item;
SELECT coalesce(price, 0), count(*) FROM items GROUP BY 1;
SELECT nullif(price, 1.5), count(*) FROM items GROUP BY 1;
SELECT (size).w, (size).unit, count(size) FROM items GROUP BY 1, 2;
SELECT name, count(*) FROM items GROUP BY name, name, name COLLATE "C";
SELECT x / 2, (x / 2) + 1, sum(x / 2) FROM items GROUP BY x / 2 HAVING x / 2 + count(*) > 1;
UPDATE local.stock l SET n = c FROM (SELECT item, count(*) c FROM sales GROUP BY 1) s WHERE item = l.id RETURNING l.*;
WITH d AS (DELETE FROM local.stock RETURNING id) SELECT count(*) FROM items JOIN stock USING (id) WHERE x > (SELECT
    min(n) FROM sales);
INSERT INTO local.stock SELECT id + 10, n FROM items JOIN stock USING (id) RETURNING id, (SELECT max(n) FROM sales);
SELECT id FROM items WHERE id IN (SELECT item FROM sales s JOIN stock k ON k.id = item FOR UPDATE OF k);
SELECT id, n FROM items LEFT JOIN (SELECT n, 2 AS two FROM sales) s ON two = id WHERE n > 0;
SELECT i.id, k.n FROM items i LEFT JOIN (SELECT item, 2 AS two FROM sales) s ON item = i.id
    LEFT JOIN stock k ON k.id = two WHERE item > 0;
SELECT id FROM items LEFT JOIN (SELECT item, 2 AS two FROM sales) s ON item = id
    WHERE item > 0 AND x > (SELECT min(n) FROM stock k WHERE k.id = two);
SELECT id FROM items WHERE x < (SELECT count(*) FROM stock k LEFT JOIN (SELECT item, 2 AS two FROM sales) s
    ON item = k.id WHERE item > 0 AND two = x);
SELECT count(*) FROM items i JOIN stock k USING (id) JOIN sales ON item = id WHERE current_user = 'x';
SELECT g, (SELECT count(*) FROM (SELECT item, n FROM sales GROUP BY 1, 2) s JOIN stock ON id = item WHERE s.n >
    (SELECT g)) FROM generate_series(0, 5) g;
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL (WITH p AS MATERIALIZED (SELECT n FROM r) SELECT min(s.n) FROM sales s
    WHERE s.n > (SELECT n FROM p) HAVING count(*) > 0)) SELECT * FROM r;
UPDATE local.stock l SET (id, n) = (SELECT max(item), count(*) FROM sales WHERE item = l.id) RETURNING *;
SELECT 1 FROM items HAVING count(*) > 9;
SELECT n FROM sales WHERE n > 0 ORDER BY n FETCH FIRST 1 ROWS WITH TIES;
SELECT count(*) FROM (SELECT n FROM sales WHERE n > 0 ORDER BY n FETCH FIRST 1 ROWS WITH TIES) s;
SELECT n FROM sales WHERE n >= (SELECT min(id) FROM stock) ORDER BY n OFFSET 1 FETCH FIRST 1 ROWS WITH TIES;
SELECT count(*) FROM (SELECT DISTINCT generate_series(1, n) FROM sales) s;
SELECT i.id FROM items i, stock k WHERE (i.x, k.id) IN (SELECT n, item FROM sales);
SELECT i.id FROM items i WHERE x <= (SELECT count(*) FROM sales s WHERE item = i.id AND n <= (SELECT max(n) FROM stock
    k WHERE k.id = s.item));
SELECT g, s.* FROM generate_series(0, 4) g, LATERAL (SELECT n FROM sales WHERE n > 1 ORDER BY n LIMIT g) s;
SELECT sum(z), avg(z), max(y) FROM items i LEFT JOIN (SELECT id, CASE WHEN n > 1 THEN 1.5 ELSE 2.250 END AS z,
    NULL::text y FROM stock) k USING (id);
