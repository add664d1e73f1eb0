-- acme/sap/EKPO
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."sap";

CREATE OR REPLACE VIEW "acme"."sap"."EKPO_RAW_G1" AS
SELECT CAST(NULL AS VARCHAR) AS "client", CAST(NULL AS VARCHAR) AS "buyers_order", CAST(NULL AS DECIMAL(13,2)) AS "net_value", CAST(NULL AS VARCHAR) AS "odq_changemode", CAST(NULL AS DECIMAL(32,9)) AS "odq_tsn", CAST(NULL AS BIGINT) AS "odq_unitno", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/sap/EKPO/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/sap/EKPO are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/sap/EKPO/schema/g*'))
  WHERE name = 'g0001-v000003.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."sap"."EKPO_CHANGES" AS
SELECT "client", "buyers_order", "net_value", "odq_changemode", "odq_tsn", "odq_unitno", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "acme"."sap"."EKPO_RAW_G1";

COMMENT ON VIEW "acme"."sap"."EKPO_CHANGES" IS 'Purchasing \ Item';

COMMENT ON COLUMN "acme"."sap"."EKPO_CHANGES"."client" IS 'MANDT: Client';

COMMENT ON COLUMN "acme"."sap"."EKPO_CHANGES"."buyers_order" IS 'EBELN: Buyer''s Order';

COMMENT ON COLUMN "acme"."sap"."EKPO_CHANGES"."net_value" IS 'NETWR: Net Value';

COMMENT ON COLUMN "acme"."sap"."EKPO_CHANGES"."odq_changemode" IS 'ODQ_CHANGEMODE';

COMMENT ON COLUMN "acme"."sap"."EKPO_CHANGES"."odq_tsn" IS 'ODQ_TSN';

COMMENT ON COLUMN "acme"."sap"."EKPO_CHANGES"."odq_unitno" IS 'ODQ_UNITNO';

CREATE OR REPLACE VIEW "acme"."sap"."EKPO" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."sap"."EKPO_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_numbered" AS (
  SELECT *, CASE WHEN CASE WHEN "odq_tsn" < 100000000000000 THEN "odq_tsn" * 1000000000 ELSE "odq_tsn" END IS NOT NULL OR "odq_unitno" IS NOT NULL THEN DENSE_RANK() OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY CASE WHEN "odq_tsn" < 100000000000000 THEN "odq_tsn" * 1000000000 ELSE "odq_tsn" END NULLS FIRST, "odq_unitno" NULLS FIRST) END AS "_erpipe_own"
  FROM "_erpipe_rows"
), "_erpipe_ranked" AS (
  SELECT *, COALESCE("_erpipe_own", MAX("_erpipe_own") OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY "_landed_at", "_file", "_file_id", "_row" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)) AS "_erpipe_rank"
  FROM "_erpipe_numbered"
), "_erpipe_newest" AS (
  SELECT * FROM "_erpipe_ranked"
  QUALIFY ROW_NUMBER() OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY "_erpipe_rank" DESC NULLS LAST, "_landed_at" DESC NULLS LAST, "_file" DESC NULLS LAST, "_file_id" DESC NULLS LAST, "_row" DESC NULLS LAST) = 1
)
SELECT "client", "buyers_order", "net_value", "odq_changemode", "odq_tsn", "odq_unitno", "_op", "_file", "_file_id", "_row", "_landed_at"
FROM "_erpipe_newest" WHERE "_op" <> 'delete';

COMMENT ON VIEW "acme"."sap"."EKPO" IS 'Purchasing \ Item';

COMMENT ON COLUMN "acme"."sap"."EKPO"."client" IS 'MANDT: Client';

COMMENT ON COLUMN "acme"."sap"."EKPO"."buyers_order" IS 'EBELN: Buyer''s Order';

COMMENT ON COLUMN "acme"."sap"."EKPO"."net_value" IS 'NETWR: Net Value';

COMMENT ON COLUMN "acme"."sap"."EKPO"."odq_changemode" IS 'ODQ_CHANGEMODE';

COMMENT ON COLUMN "acme"."sap"."EKPO"."odq_tsn" IS 'ODQ_TSN';

COMMENT ON COLUMN "acme"."sap"."EKPO"."odq_unitno" IS 'ODQ_UNITNO';

CREATE OR REPLACE VIEW "acme"."sap"."EKPO_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."sap"."EKPO_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_numbered" AS (
  SELECT *, CASE WHEN CASE WHEN "odq_tsn" < 100000000000000 THEN "odq_tsn" * 1000000000 ELSE "odq_tsn" END IS NOT NULL OR "odq_unitno" IS NOT NULL THEN DENSE_RANK() OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY CASE WHEN "odq_tsn" < 100000000000000 THEN "odq_tsn" * 1000000000 ELSE "odq_tsn" END NULLS FIRST, "odq_unitno" NULLS FIRST) END AS "_erpipe_own"
  FROM "_erpipe_rows"
), "_erpipe_ranked" AS (
  SELECT *, COALESCE("_erpipe_own", MAX("_erpipe_own") OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY "_landed_at", "_file", "_file_id", "_row" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)) AS "_erpipe_rank"
  FROM "_erpipe_numbered"
), "_erpipe_marked" AS (
  SELECT *, CASE WHEN TRIM("client") <> '' THEN "client" END AS "_erpipe_k1", CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END AS "_erpipe_k2", ROW_NUMBER() OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY "_erpipe_rank" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST) AS "_erpipe_position",
    MIN(COALESCE(make_timestamptz(epoch_us(try_strptime(CASE WHEN CAST("odq_tsn" AS VARCHAR) LIKE '2_____________%' THEN LEFT(CAST("odq_tsn" AS VARCHAR), 14) END, '%Y%m%d%H%M%S'))), "_landed_at")) OVER (PARTITION BY CASE WHEN TRIM("client") <> '' THEN "client" END, CASE WHEN TRIM("buyers_order") <> '' THEN "buyers_order" END ORDER BY "_erpipe_rank" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS "_erpipe_since"
  FROM "_erpipe_ranked"
), "_erpipe_linked" AS (
  SELECT *,
    COALESCE(TRUE AND ("_op" = 'delete') = LAG(("_op" = 'delete')) OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position")
      AND ("client" IS NOT DISTINCT FROM LAG("client") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"))
      AND ("buyers_order" IS NOT DISTINCT FROM LAG("buyers_order") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"))
      AND ("net_value" IS NOT DISTINCT FROM LAG("net_value") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"))
      AND ("odq_changemode" IS NOT DISTINCT FROM LAG("odq_changemode") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"))
      AND (CASE WHEN "odq_tsn" < 100000000000000 THEN "odq_tsn" * 1000000000 ELSE "odq_tsn" END IS NOT DISTINCT FROM LAG(CASE WHEN "odq_tsn" < 100000000000000 THEN "odq_tsn" * 1000000000 ELSE "odq_tsn" END) OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"))
      AND ("odq_unitno" IS NOT DISTINCT FROM LAG("odq_unitno") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position")), FALSE) AS "_erpipe_repeats",
    CASE WHEN TRUE THEN LEAD("_erpipe_since") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position") ELSE CAST(NULL AS TIMESTAMPTZ) END AS "_erpipe_until"
  FROM "_erpipe_marked"
), "_erpipe_paired" AS (
  SELECT *, COALESCE(LEAD("_erpipe_repeats") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position"), FALSE) AS "_erpipe_is_repeated"
  FROM "_erpipe_linked"
), "_erpipe_spans" AS (
  SELECT *, CASE WHEN "_erpipe_repeats" THEN LAG("_erpipe_since") OVER (PARTITION BY "_erpipe_k1", "_erpipe_k2" ORDER BY "_erpipe_position") ELSE "_erpipe_since" END AS "_erpipe_start"
  FROM "_erpipe_paired" WHERE NOT ("_erpipe_repeats" AND "_erpipe_is_repeated")
)
SELECT "client", "buyers_order", "net_value", "odq_changemode", "odq_tsn", "odq_unitno", "_op", "_file", "_file_id", "_row", "_landed_at", "_erpipe_start" AS "_valid_from", "_erpipe_until" AS "_valid_to"
FROM "_erpipe_spans" WHERE NOT "_erpipe_is_repeated" AND "_op" <> 'delete';

COMMENT ON VIEW "acme"."sap"."EKPO_HISTORY" IS 'Purchasing \ Item';

COMMENT ON COLUMN "acme"."sap"."EKPO_HISTORY"."client" IS 'MANDT: Client';

COMMENT ON COLUMN "acme"."sap"."EKPO_HISTORY"."buyers_order" IS 'EBELN: Buyer''s Order';

COMMENT ON COLUMN "acme"."sap"."EKPO_HISTORY"."net_value" IS 'NETWR: Net Value';

COMMENT ON COLUMN "acme"."sap"."EKPO_HISTORY"."odq_changemode" IS 'ODQ_CHANGEMODE';

COMMENT ON COLUMN "acme"."sap"."EKPO_HISTORY"."odq_tsn" IS 'ODQ_TSN';

COMMENT ON COLUMN "acme"."sap"."EKPO_HISTORY"."odq_unitno" IS 'ODQ_UNITNO';
