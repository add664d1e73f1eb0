-- acme/plain/T
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."plain";

CREATE OR REPLACE VIEW "acme"."plain"."T_RAW_G1" AS
SELECT CAST(NULL AS BIGINT) AS "K", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at", CAST(NULL AS VARCHAR) AS "_snapshot_file", CAST(NULL AS BIGINT) AS "_snapshot_rows" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/plain/T/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/plain/T are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/plain/T/schema/g*'))
  WHERE name = 'g0001-v000004.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."plain"."T_CHANGES" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."T_RAW_G1" WHERE "_op" NOT IN ('snapshot')
)
SELECT "K", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_rows";

CREATE OR REPLACE VIEW "acme"."plain"."T" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."T_RAW_G1" WHERE "_op" NOT IN ('before', 'snapshot')
), "_erpipe_listed" AS (
  SELECT DISTINCT "_file_id", "_file", "_landed_at", "_snapshot_file", "_snapshot_rows"
  FROM "acme"."plain"."T_RAW_G1" WHERE "_snapshot_rows" IS NOT NULL
), "_erpipe_loaded" AS (
  SELECT "_file_id" AS "_erpipe_id", COUNT(DISTINCT "_row") AS "_erpipe_count"
  FROM "acme"."plain"."T_RAW_G1" WHERE "_file_id" IN (SELECT "_snapshot_file" FROM "_erpipe_listed") GROUP BY "_file_id"
), "_erpipe_whole" AS (
  SELECT "_file_id", "_file", "_landed_at" FROM "_erpipe_listed" LEFT JOIN "_erpipe_loaded" ON "_erpipe_id" = "_snapshot_file"
  GROUP BY "_file_id", "_file", "_landed_at" HAVING MIN(CASE WHEN "_erpipe_count" = "_snapshot_rows" THEN 1 ELSE 0 END) = 1
), "_erpipe_latest" AS (
  SELECT * FROM "_erpipe_whole" QUALIFY ROW_NUMBER() OVER (PARTITION BY "_file", "_landed_at" ORDER BY "_file_id" DESC) = 1
), "_erpipe_files" AS (
  SELECT "_file_id", "_file", "_landed_at", 0 AS "_erpipe_follows" FROM "_erpipe_latest"
  UNION ALL SELECT DISTINCT "_file_id", "_file", "_landed_at", 1 FROM "acme"."plain"."T_RAW_G1"
  WHERE "_snapshot_file" IS NULL AND "_file_id" NOT IN (SELECT "_snapshot_file" FROM "_erpipe_listed")
  UNION ALL SELECT '', '', CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ), 0
), "_erpipe_placed" AS (
  SELECT "_file_id" AS "_erpipe_owner", "_erpipe_follows", "_landed_at" AS "_erpipe_opened",
    SUM(1 - "_erpipe_follows") OVER (ORDER BY "_landed_at", "_file", "_file_id" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS "_erpipe_era"
  FROM "_erpipe_files"
), "_erpipe_ends" AS (
  SELECT "_erpipe_era" - 1 AS "_erpipe_ended", "_erpipe_opened" AS "_erpipe_closed" FROM "_erpipe_placed" WHERE "_erpipe_follows" = 0
), "_erpipe_eras" AS (
  SELECT COALESCE("_snapshot_file", "_erpipe_owner") AS "_erpipe_id", "_erpipe_era", CASE WHEN MIN("_erpipe_owner") OVER (PARTITION BY "_erpipe_era") = '' THEN 0 ELSE "_erpipe_follows" END AS "_erpipe_follows", "_erpipe_opened", "_erpipe_closed"
  FROM "_erpipe_placed" LEFT JOIN "_erpipe_listed" ON "_file_id" = "_erpipe_owner" LEFT JOIN "_erpipe_ends" ON "_erpipe_ended" = "_erpipe_era"
), "_erpipe_dated" AS (
  SELECT * FROM "_erpipe_rows" JOIN "_erpipe_eras" ON "_erpipe_id" = "_file_id"
), "_erpipe_open" AS (
  SELECT * FROM "_erpipe_dated" WHERE "_erpipe_closed" IS NULL
), "_erpipe_newest" AS (
  SELECT * FROM "_erpipe_open"
  QUALIFY ROW_NUMBER() OVER (PARTITION BY "K" ORDER BY "_erpipe_follows" DESC NULLS LAST, "_landed_at" DESC NULLS LAST, "_file" DESC NULLS LAST, "_file_id" DESC NULLS LAST, "_row" DESC NULLS LAST) = 1
)
SELECT "K", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_newest" WHERE "_op" <> 'delete';

CREATE OR REPLACE VIEW "acme"."plain"."T_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."T_RAW_G1" WHERE "_op" NOT IN ('before', 'snapshot')
), "_erpipe_listed" AS (
  SELECT DISTINCT "_file_id", "_file", "_landed_at", "_snapshot_file", "_snapshot_rows"
  FROM "acme"."plain"."T_RAW_G1" WHERE "_snapshot_rows" IS NOT NULL
), "_erpipe_loaded" AS (
  SELECT "_file_id" AS "_erpipe_id", COUNT(DISTINCT "_row") AS "_erpipe_count"
  FROM "acme"."plain"."T_RAW_G1" WHERE "_file_id" IN (SELECT "_snapshot_file" FROM "_erpipe_listed") GROUP BY "_file_id"
), "_erpipe_whole" AS (
  SELECT "_file_id", "_file", "_landed_at" FROM "_erpipe_listed" LEFT JOIN "_erpipe_loaded" ON "_erpipe_id" = "_snapshot_file"
  GROUP BY "_file_id", "_file", "_landed_at" HAVING MIN(CASE WHEN "_erpipe_count" = "_snapshot_rows" THEN 1 ELSE 0 END) = 1
), "_erpipe_latest" AS (
  SELECT * FROM "_erpipe_whole" QUALIFY ROW_NUMBER() OVER (PARTITION BY "_file", "_landed_at" ORDER BY "_file_id" DESC) = 1
), "_erpipe_files" AS (
  SELECT "_file_id", "_file", "_landed_at", 0 AS "_erpipe_follows" FROM "_erpipe_latest"
  UNION ALL SELECT DISTINCT "_file_id", "_file", "_landed_at", 1 FROM "acme"."plain"."T_RAW_G1"
  WHERE "_snapshot_file" IS NULL AND "_file_id" NOT IN (SELECT "_snapshot_file" FROM "_erpipe_listed")
  UNION ALL SELECT '', '', CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ), 0
), "_erpipe_placed" AS (
  SELECT "_file_id" AS "_erpipe_owner", "_erpipe_follows", "_landed_at" AS "_erpipe_opened",
    SUM(1 - "_erpipe_follows") OVER (ORDER BY "_landed_at", "_file", "_file_id" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS "_erpipe_era"
  FROM "_erpipe_files"
), "_erpipe_ends" AS (
  SELECT "_erpipe_era" - 1 AS "_erpipe_ended", "_erpipe_opened" AS "_erpipe_closed" FROM "_erpipe_placed" WHERE "_erpipe_follows" = 0
), "_erpipe_eras" AS (
  SELECT COALESCE("_snapshot_file", "_erpipe_owner") AS "_erpipe_id", "_erpipe_era", CASE WHEN MIN("_erpipe_owner") OVER (PARTITION BY "_erpipe_era") = '' THEN 0 ELSE "_erpipe_follows" END AS "_erpipe_follows", "_erpipe_opened", "_erpipe_closed"
  FROM "_erpipe_placed" LEFT JOIN "_erpipe_listed" ON "_file_id" = "_erpipe_owner" LEFT JOIN "_erpipe_ends" ON "_erpipe_ended" = "_erpipe_era"
), "_erpipe_dated" AS (
  SELECT * FROM "_erpipe_rows" JOIN "_erpipe_eras" ON "_erpipe_id" = "_file_id"
), "_erpipe_marked" AS (
  SELECT *, "K" AS "_erpipe_k1", ROW_NUMBER() OVER (PARTITION BY "K" ORDER BY "_erpipe_era", "_erpipe_follows" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST) AS "_erpipe_position",
    MIN("_erpipe_opened") OVER (PARTITION BY "K" ORDER BY "_erpipe_era", "_erpipe_follows" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS "_erpipe_since"
  FROM "_erpipe_dated"
), "_erpipe_linked" AS (
  SELECT *,
    COALESCE(LAG("_erpipe_era") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") >= "_erpipe_era" - 1 + "_erpipe_follows" AND ("_op" = 'delete') = LAG(("_op" = 'delete')) OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position")
      AND ("K" IS NOT DISTINCT FROM LAG("K") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position")), FALSE) AS "_erpipe_repeats",
    CASE WHEN LEAD("_erpipe_era") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") <= "_erpipe_era" + 1 - LEAD("_erpipe_follows") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") THEN LEAD("_erpipe_since") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") ELSE "_erpipe_closed" END AS "_erpipe_until"
  FROM "_erpipe_marked"
), "_erpipe_paired" AS (
  SELECT *, COALESCE(LEAD("_erpipe_repeats") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"), FALSE) AS "_erpipe_is_repeated"
  FROM "_erpipe_linked"
), "_erpipe_spans" AS (
  SELECT *, CASE WHEN "_erpipe_repeats" THEN LAG("_erpipe_since") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") ELSE "_erpipe_since" END AS "_erpipe_start"
  FROM "_erpipe_paired" WHERE NOT ("_erpipe_repeats" AND "_erpipe_is_repeated")
)
SELECT "K", "_op", "_file", "_file_id", "_row", "_landed_at", "_erpipe_start" AS "_valid_from", "_erpipe_until" AS "_valid_to"
FROM "_erpipe_spans" WHERE NOT "_erpipe_is_repeated" AND "_op" <> 'delete';
