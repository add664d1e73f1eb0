-- acme/sap/ZLOG
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."sap";

CREATE OR REPLACE VIEW "acme"."sap"."ZLOG_RAW_G1" AS
SELECT CAST(NULL AS VARCHAR) AS "A", CAST(NULL AS VARCHAR) AS "B", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/sap/ZLOG/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/sap/ZLOG are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/sap/ZLOG/schema/g*'))
  WHERE name = 'g0001-v000002.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."sap"."ZLOG_CHANGES" AS
SELECT "A", "B", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "acme"."sap"."ZLOG_RAW_G1";
