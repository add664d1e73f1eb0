-- acme/plain/LOG
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."plain";

CREATE OR REPLACE VIEW "acme"."plain"."LOG_RAW_G1" AS
SELECT CAST(NULL AS VARCHAR) AS "TEXT", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/plain/LOG/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/plain/LOG are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/plain/LOG/schema/g*'))
  WHERE name = 'g0001-v000002.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."plain"."LOG_CHANGES" AS
SELECT "TEXT", CAST(NULL AS VARCHAR) AS "LATER", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "acme"."plain"."LOG_RAW_G1";

CREATE OR REPLACE VIEW "acme"."plain"."LOG" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."LOG_RAW_G1" WHERE "_op" NOT IN ('before', 'delete')
)
SELECT "TEXT", CAST(NULL AS VARCHAR) AS "LATER", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_rows" WHERE "_op" <> 'delete';

CREATE OR REPLACE VIEW "acme"."plain"."LOG_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."LOG_RAW_G1" WHERE "_op" NOT IN ('before', 'delete')
)
SELECT "TEXT", CAST(NULL AS VARCHAR) AS "LATER", "_op", "_file", "_file_id", "_row", "_landed_at", "_landed_at" AS "_valid_from", CAST(NULL AS TIMESTAMPTZ) AS "_valid_to"
FROM "_erpipe_rows";
