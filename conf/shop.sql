-- The quickstart's shop: 10,000 made-up products.
CREATE TABLE product (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  price REAL NOT NULL,
  views INTEGER NOT NULL
);

WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 10000)
INSERT INTO product
SELECT
  id,
  json_extract('["Brass", "Oak", "Canvas", "Steel", "Teak"]', printf('$[%d]', id % 5)) || ' ' ||
    json_extract('["anchor", "lantern", "compass", "oar", "bell", "cleat", "winch"]',
                 printf('$[%d]', id % 7)),
  5 + id * 37 % 200 + 0.5,
  1000000 / id
FROM ids;
