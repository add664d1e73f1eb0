-- acme/plain/T
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."plain";

CREATE OR REPLACE VIEW "acme"."plain"."T_RAW_G1" AS
SELECT CAST(NULL AS BIGINT) AS "K", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/plain/T/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/plain/T are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/plain/T/schema/g*'))
  WHERE name = 'g0001-v000004.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."plain"."T_CHANGES" AS
SELECT "K", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "acme"."plain"."T_RAW_G1";

CREATE OR REPLACE VIEW "acme"."plain"."T" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."T_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_dated" AS (
  SELECT *, CASE WHEN "_landed_at" < CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ) THEN 0 ELSE 1 END AS "_erpipe_era", 0 AS "_erpipe_follows", "_landed_at" AS "_erpipe_opened",
    CASE WHEN "_landed_at" < CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ) THEN CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ) END AS "_erpipe_closed"
  FROM "_erpipe_rows"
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
  SELECT * FROM "acme"."plain"."T_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_dated" AS (
  SELECT *, CASE WHEN "_landed_at" < CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ) THEN 0 ELSE 1 END AS "_erpipe_era", 0 AS "_erpipe_follows", "_landed_at" AS "_erpipe_opened",
    CASE WHEN "_landed_at" < CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ) THEN CAST('2026-09-21 14:13:22+00:00' AS TIMESTAMPTZ) END AS "_erpipe_closed"
  FROM "_erpipe_rows"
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
