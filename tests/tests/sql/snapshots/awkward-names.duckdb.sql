-- acme/acme/O'NEIL [1]
ATTACH IF NOT EXISTS ':memory:' AS "acme_";

CREATE SCHEMA IF NOT EXISTS "acme_"."acme";

CREATE OR REPLACE VIEW "acme_"."acme"."O'NEIL [1]_RAW_G1" AS
SELECT CAST(NULL AS BIGINT) AS "a""b", CAST(NULL AS BIGINT) AS "it's {raw}", CAST(NULL AS BIGINT) AS "current_date", CAST(NULL AS BIGINT) AS "Straße", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/acme/O%27NEIL%20%5B1%5D/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/acme/O''NEIL [1] are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/acme/O%27NEIL%20%5B1%5D/schema/g*'))
  WHERE name = 'g0001-v000002.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme_"."acme"."O'NEIL [1]_CHANGES" AS
SELECT "a""b", "it's {raw}", "current_date", "Straße", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "acme_"."acme"."O'NEIL [1]_RAW_G1";

CREATE OR REPLACE VIEW "acme_"."acme"."O'NEIL [1]" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme_"."acme"."O'NEIL [1]_RAW_G1" WHERE "_op" NOT IN ('before', 'delete')
)
SELECT "a""b", "it's {raw}", "current_date", "Straße", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_rows" WHERE "_op" <> 'delete';

CREATE OR REPLACE VIEW "acme_"."acme"."O'NEIL [1]_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme_"."acme"."O'NEIL [1]_RAW_G1" WHERE "_op" NOT IN ('before', 'delete')
)
SELECT "a""b", "it's {raw}", "current_date", "Straße", "_op", "_file", "_file_id", "_row", "_landed_at", "_landed_at" AS "_valid_from", CAST(NULL AS TIMESTAMPTZ) AS "_valid_to"
FROM "_erpipe_rows";
