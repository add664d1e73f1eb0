-- acme/plain/STOCK
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."plain";

CREATE OR REPLACE VIEW "acme"."plain"."STOCK_RAW_G1" AS
SELECT CAST(NULL AS VARCHAR) AS "ITEM", CAST(NULL AS VARCHAR) AS "QTY", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at", CAST(NULL AS VARCHAR) AS "_snapshot_file", CAST(NULL AS BIGINT) AS "_snapshot_rows" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/plain/STOCK/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/plain/STOCK are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/plain/STOCK/schema/g*'))
  WHERE name = 'g0001-v000002.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."plain"."STOCK_CHANGES" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_op" NOT IN ('snapshot')
)
SELECT "ITEM", "QTY", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_rows";

CREATE OR REPLACE VIEW "acme"."plain"."STOCK" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_op" NOT IN ('before', 'delete', 'snapshot')
), "_erpipe_listed" AS (
  SELECT DISTINCT "_file_id", "_file", "_landed_at", "_snapshot_file", "_snapshot_rows"
  FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_snapshot_rows" IS NOT NULL
), "_erpipe_loaded" AS (
  SELECT "_file_id" AS "_erpipe_id", COUNT(DISTINCT "_row") AS "_erpipe_count"
  FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_file_id" IN (SELECT "_snapshot_file" FROM "_erpipe_listed") GROUP BY "_file_id"
), "_erpipe_whole" AS (
  SELECT "_file_id", "_file", "_landed_at" FROM "_erpipe_listed" LEFT JOIN "_erpipe_loaded" ON "_erpipe_id" = "_snapshot_file"
  GROUP BY "_file_id", "_file", "_landed_at" HAVING MIN(CASE WHEN "_erpipe_count" = "_snapshot_rows" THEN 1 ELSE 0 END) = 1
), "_erpipe_latest" AS (
  SELECT * FROM "_erpipe_whole" QUALIFY ROW_NUMBER() OVER (PARTITION BY "_file", "_landed_at" ORDER BY "_file_id" DESC) = 1
), "_erpipe_files" AS (
  SELECT "_file_id", "_file", "_landed_at", 0 AS "_erpipe_follows" FROM "_erpipe_latest"
  UNION ALL SELECT DISTINCT "_file_id", "_file", "_landed_at", 1 FROM "acme"."plain"."STOCK_RAW_G1"
  WHERE "_snapshot_file" IS NULL AND "_file_id" NOT IN (SELECT "_snapshot_file" FROM "_erpipe_listed")
), "_erpipe_placed" AS (
  SELECT "_file_id" AS "_erpipe_owner", "_erpipe_follows", "_landed_at" AS "_erpipe_opened",
    SUM(1 - "_erpipe_follows") OVER (ORDER BY "_landed_at", "_file", "_file_id" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS "_erpipe_era"
  FROM "_erpipe_files"
), "_erpipe_ends" AS (
  SELECT "_erpipe_era" - 1 AS "_erpipe_ended", "_erpipe_opened" AS "_erpipe_closed" FROM "_erpipe_placed" WHERE "_erpipe_follows" = 0
), "_erpipe_eras" AS (
  SELECT COALESCE("_snapshot_file", "_erpipe_owner") AS "_erpipe_id", "_erpipe_era", "_erpipe_follows", "_erpipe_opened", "_erpipe_closed"
  FROM "_erpipe_placed" LEFT JOIN "_erpipe_listed" ON "_file_id" = "_erpipe_owner" LEFT JOIN "_erpipe_ends" ON "_erpipe_ended" = "_erpipe_era"
), "_erpipe_dated" AS (
  SELECT * FROM "_erpipe_rows" JOIN "_erpipe_eras" ON "_erpipe_id" = "_file_id"
), "_erpipe_open" AS (
  SELECT * FROM "_erpipe_dated" WHERE "_erpipe_closed" IS NULL
)
SELECT "ITEM", "QTY", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_open" WHERE "_op" <> 'delete';

CREATE OR REPLACE VIEW "acme"."plain"."STOCK_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_op" NOT IN ('before', 'delete', 'snapshot')
), "_erpipe_listed" AS (
  SELECT DISTINCT "_file_id", "_file", "_landed_at", "_snapshot_file", "_snapshot_rows"
  FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_snapshot_rows" IS NOT NULL
), "_erpipe_loaded" AS (
  SELECT "_file_id" AS "_erpipe_id", COUNT(DISTINCT "_row") AS "_erpipe_count"
  FROM "acme"."plain"."STOCK_RAW_G1" WHERE "_file_id" IN (SELECT "_snapshot_file" FROM "_erpipe_listed") GROUP BY "_file_id"
), "_erpipe_whole" AS (
  SELECT "_file_id", "_file", "_landed_at" FROM "_erpipe_listed" LEFT JOIN "_erpipe_loaded" ON "_erpipe_id" = "_snapshot_file"
  GROUP BY "_file_id", "_file", "_landed_at" HAVING MIN(CASE WHEN "_erpipe_count" = "_snapshot_rows" THEN 1 ELSE 0 END) = 1
), "_erpipe_latest" AS (
  SELECT * FROM "_erpipe_whole" QUALIFY ROW_NUMBER() OVER (PARTITION BY "_file", "_landed_at" ORDER BY "_file_id" DESC) = 1
), "_erpipe_files" AS (
  SELECT "_file_id", "_file", "_landed_at", 0 AS "_erpipe_follows" FROM "_erpipe_latest"
  UNION ALL SELECT DISTINCT "_file_id", "_file", "_landed_at", 1 FROM "acme"."plain"."STOCK_RAW_G1"
  WHERE "_snapshot_file" IS NULL AND "_file_id" NOT IN (SELECT "_snapshot_file" FROM "_erpipe_listed")
), "_erpipe_placed" AS (
  SELECT "_file_id" AS "_erpipe_owner", "_erpipe_follows", "_landed_at" AS "_erpipe_opened",
    SUM(1 - "_erpipe_follows") OVER (ORDER BY "_landed_at", "_file", "_file_id" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS "_erpipe_era"
  FROM "_erpipe_files"
), "_erpipe_ends" AS (
  SELECT "_erpipe_era" - 1 AS "_erpipe_ended", "_erpipe_opened" AS "_erpipe_closed" FROM "_erpipe_placed" WHERE "_erpipe_follows" = 0
), "_erpipe_eras" AS (
  SELECT COALESCE("_snapshot_file", "_erpipe_owner") AS "_erpipe_id", "_erpipe_era", "_erpipe_follows", "_erpipe_opened", "_erpipe_closed"
  FROM "_erpipe_placed" LEFT JOIN "_erpipe_listed" ON "_file_id" = "_erpipe_owner" LEFT JOIN "_erpipe_ends" ON "_erpipe_ended" = "_erpipe_era"
), "_erpipe_dated" AS (
  SELECT * FROM "_erpipe_rows" JOIN "_erpipe_eras" ON "_erpipe_id" = "_file_id"
)
SELECT "ITEM", "QTY", "_op", "_file", "_file_id", "_row", "_landed_at", "_erpipe_opened" AS "_valid_from", "_erpipe_closed" AS "_valid_to"
FROM "_erpipe_dated";
