-- acme/m3/MITMAS
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."m3";

CREATE OR REPLACE VIEW "acme"."m3"."MITMAS_RAW_G1" AS
SELECT CAST(NULL AS BIGINT) AS "CONO", CAST(NULL AS VARCHAR) AS "ITNO", CAST(NULL AS DECIMAL(18,1)) AS "GRWE", CAST(NULL AS BIGINT) AS "variationNumber", CAST(NULL AS VARCHAR) AS "timestamp", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/m3/MITMAS/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/m3/MITMAS are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/m3/MITMAS/schema/g*'))
  WHERE name = 'g0001-v000002.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."m3"."MITMAS_CHANGES" AS
SELECT "CONO", "ITNO", "GRWE", "variationNumber", "timestamp", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "acme"."m3"."MITMAS_RAW_G1";

CREATE OR REPLACE VIEW "acme"."m3"."MITMAS" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."m3"."MITMAS_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_newest" AS (
  SELECT * FROM "_erpipe_rows"
  QUALIFY ROW_NUMBER() OVER (PARTITION BY "CONO", CASE WHEN TRIM("ITNO") <> '' THEN "ITNO" END ORDER BY "variationNumber" DESC NULLS LAST, "_landed_at" DESC NULLS LAST, "_file" DESC NULLS LAST, "_file_id" DESC NULLS LAST, "_row" DESC NULLS LAST) = 1
)
SELECT "CONO", "ITNO", "GRWE", "variationNumber", "timestamp", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_newest" WHERE "_op" <> 'delete';

CREATE OR REPLACE VIEW "acme"."m3"."MITMAS_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."m3"."MITMAS_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_marked" AS (
  SELECT *, "CONO" AS "_erpipe_k1", CASE WHEN TRIM("ITNO") <> '' THEN "ITNO" END AS "_erpipe_k2", ROW_NUMBER() OVER (PARTITION BY "CONO", CASE WHEN TRIM("ITNO") <> '' THEN "ITNO" END ORDER BY "variationNumber" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST) AS "_erpipe_position",
    MIN(COALESCE(CASE WHEN "timestamp" NOT LIKE '____-__-__%' THEN make_timestamptz(epoch_us(try_strptime(CASE WHEN "timestamp" LIKE '2_____________%' THEN LEFT("timestamp", 14) END, '%Y%m%d%H%M%S'))) WHEN SUBSTR("timestamp", 12) LIKE '%Z' OR SUBSTR("timestamp", 12) LIKE '%+%' OR SUBSTR("timestamp", 12) LIKE '%-%' THEN TRY_CAST("timestamp" AS TIMESTAMPTZ) ELSE make_timestamptz(epoch_us(TRY_CAST("timestamp" AS TIMESTAMP))) END, "_landed_at")) OVER (PARTITION BY "CONO", CASE WHEN TRIM("ITNO") <> '' THEN "ITNO" END ORDER BY "variationNumber" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS "_erpipe_since"
  FROM "_erpipe_rows"
), "_erpipe_linked" AS (
  SELECT *,
    COALESCE(TRUE AND ("_op" = 'delete') = LAG(("_op" = 'delete')) OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position") AND "variationNumber" = LAG("variationNumber") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"), FALSE) AS "_erpipe_repeats",
    CASE WHEN TRUE THEN LEAD("_erpipe_since") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position") ELSE CAST(NULL AS TIMESTAMPTZ) END AS "_erpipe_until"
  FROM "_erpipe_marked"
), "_erpipe_paired" AS (
  SELECT *, COALESCE(LEAD("_erpipe_repeats") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"), FALSE) AS "_erpipe_is_repeated"
  FROM "_erpipe_linked"
), "_erpipe_spans" AS (
  SELECT *, CASE WHEN "_erpipe_repeats" THEN LAG("_erpipe_since") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position") ELSE "_erpipe_since" END AS "_erpipe_start"
  FROM "_erpipe_paired" WHERE NOT ("_erpipe_repeats" AND "_erpipe_is_repeated")
)
SELECT "CONO", "ITNO", "GRWE", "variationNumber", "timestamp", "_op", "_file", "_file_id", "_row", "_landed_at", "_erpipe_start" AS "_valid_from", "_erpipe_until" AS "_valid_to"
FROM "_erpipe_spans" WHERE NOT "_erpipe_is_repeated" AND "_op" <> 'delete';
