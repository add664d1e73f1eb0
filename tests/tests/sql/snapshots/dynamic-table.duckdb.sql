-- acme/plain/ORDERS
ATTACH IF NOT EXISTS ':memory:' AS "acme";

CREATE SCHEMA IF NOT EXISTS "acme"."plain";

CREATE SCHEMA IF NOT EXISTS "acme"."sales";

CREATE OR REPLACE VIEW "acme"."plain"."ORDERS_RAW_G1" AS
SELECT CAST(NULL AS BIGINT) AS "ID", CAST(NULL AS DECIMAL(18,2)) AS "amount", CAST(NULL AS BIGINT) AS "I", CAST(NULL AS DECIMAL(9,2)) AS "C", CAST(NULL AS DOUBLE) AS "F", CAST(NULL AS BOOLEAN) AS "B", CAST(NULL AS DATE) AS "D", CAST(NULL AS TIME) AS "T", CAST(NULL AS BLOB) AS "X", CAST(NULL AS TIMESTAMPTZ) AS "_fivetran_synced", CAST(NULL AS VARCHAR) AS "_op", CAST(NULL AS VARCHAR) AS "_file", CAST(NULL AS VARCHAR) AS "_file_id", CAST(NULL AS BIGINT) AS "_row", CAST(NULL AS TIMESTAMPTZ) AS "_landed_at", CAST(NULL AS VARCHAR) AS "_rescued" WHERE FALSE
UNION ALL BY NAME
SELECT * FROM read_parquet('/lake/ready/acme/plain/ORDERS/g1/**/*.parquet', union_by_name = true, hive_partitioning = false)
WHERE (SELECT CASE WHEN count(*) > 0 THEN error('the views of acme/plain/ORDERS are out of date; print them again with erpipe sql') ELSE TRUE END
  FROM (SELECT parse_filename(file) AS name FROM glob('/lake/state/acme/plain/ORDERS/schema/g*'))
  WHERE name = 'g0001-v000003.json' OR (name LIKE '%-live' AND name > 'g0001-live'));

CREATE OR REPLACE VIEW "acme"."sales"."ORDER_LINE_CHANGES" AS
SELECT "ID", "amount", "I", "C", "F", "B", "D", "T", "X", "_fivetran_synced", "_op", "_file", "_file_id", "_row", "_landed_at", "_rescued"
FROM "acme"."plain"."ORDERS_RAW_G1";

COMMENT ON COLUMN "acme"."sales"."ORDER_LINE_CHANGES"."amount" IS 'N';

CREATE OR REPLACE VIEW "acme"."sales"."ORDER_LINE" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."ORDERS_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_ranked" AS (
  SELECT *, COALESCE("_fivetran_synced", MAX("_fivetran_synced") OVER (PARTITION BY "ID" ORDER BY "_landed_at", "_file", "_file_id", "_row" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)) AS "_erpipe_rank"
  FROM "_erpipe_rows"
), "_erpipe_newest" AS (
  SELECT * FROM "_erpipe_ranked"
  QUALIFY ROW_NUMBER() OVER (PARTITION BY "ID" ORDER BY "_erpipe_rank" DESC NULLS LAST, "_landed_at" DESC NULLS LAST, "_file" DESC NULLS LAST, "_file_id" DESC NULLS LAST, "_row" DESC NULLS LAST) = 1
)
SELECT "ID", "amount", "I", "C", "F", "B", "D", "T", "X", "_fivetran_synced", "_op", "_file", "_file_id", "_row", "_landed_at", "_rescued"
FROM "_erpipe_newest" WHERE "_op" <> 'delete';

COMMENT ON COLUMN "acme"."sales"."ORDER_LINE"."amount" IS 'N';

CREATE OR REPLACE VIEW "acme"."sales"."ORDER_LINE_HISTORY" AS
WITH "_erpipe_rows" AS (
  SELECT * FROM "acme"."plain"."ORDERS_RAW_G1" WHERE "_op" NOT IN ('before')
), "_erpipe_ranked" AS (
  SELECT *, COALESCE("_fivetran_synced", MAX("_fivetran_synced") OVER (PARTITION BY "ID" ORDER BY "_landed_at", "_file", "_file_id", "_row" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)) AS "_erpipe_rank"
  FROM "_erpipe_rows"
), "_erpipe_marked" AS (
  SELECT *, "ID" AS "_erpipe_k1", ROW_NUMBER() OVER (PARTITION BY "ID" ORDER BY "_erpipe_rank" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST) AS "_erpipe_position",
    MIN(COALESCE("_fivetran_synced", "_landed_at")) OVER (PARTITION BY "ID" ORDER BY "_erpipe_rank" NULLS FIRST, "_landed_at" NULLS FIRST, "_file" NULLS FIRST, "_file_id" NULLS FIRST, "_row" NULLS FIRST ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS "_erpipe_since"
  FROM "_erpipe_ranked"
), "_erpipe_linked" AS (
  SELECT *,
    COALESCE(TRUE AND ("_op" = 'delete') = LAG(("_op" = 'delete')) OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position")
      AND ("ID" IS NOT DISTINCT FROM LAG("ID") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("amount" IS NOT DISTINCT FROM LAG("amount") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("I" IS NOT DISTINCT FROM LAG("I") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("C" IS NOT DISTINCT FROM LAG("C") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("F" IS NOT DISTINCT FROM LAG("F") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("B" IS NOT DISTINCT FROM LAG("B") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("D" IS NOT DISTINCT FROM LAG("D") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("T" IS NOT DISTINCT FROM LAG("T") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("X" IS NOT DISTINCT FROM LAG("X") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"))
      AND ("_fivetran_synced" IS NOT DISTINCT FROM LAG("_fivetran_synced") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position")), FALSE) AS "_erpipe_repeats",
    CASE WHEN TRUE THEN LEAD("_erpipe_since") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") ELSE CAST(NULL AS TIMESTAMPTZ) END AS "_erpipe_until"
  FROM "_erpipe_marked"
), "_erpipe_paired" AS (
  SELECT *, COALESCE(LEAD("_erpipe_repeats") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position"), FALSE) AS "_erpipe_is_repeated"
  FROM "_erpipe_linked"
), "_erpipe_spans" AS (
  SELECT *, CASE WHEN "_erpipe_repeats" THEN LAG("_erpipe_since") OVER (PARTITION BY "_erpipe_k1" ORDER BY "_erpipe_position") ELSE "_erpipe_since" END AS "_erpipe_start"
  FROM "_erpipe_paired" WHERE NOT ("_erpipe_repeats" AND "_erpipe_is_repeated")
)
SELECT "ID", "amount", "I", "C", "F", "B", "D", "T", "X", "_fivetran_synced", "_op", "_file", "_file_id", "_row", "_landed_at", "_rescued", "_erpipe_start" AS "_valid_from", "_erpipe_until" AS "_valid_to"
FROM "_erpipe_spans" WHERE NOT "_erpipe_is_repeated" AND "_op" <> 'delete';

COMMENT ON COLUMN "acme"."sales"."ORDER_LINE_HISTORY"."amount" IS 'N';
