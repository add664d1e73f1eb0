"""Snowflake's script gives the rows that DuckDB's does, with no AWS."""

import json
import re
from decimal import Decimal

import pytest
import sqlfluff

from cloud.support import files
from cloud.support.command import SAMPLES
from cloud.support.files import item, lines
from cloud.support.rows import SAMPLE_TABLES, Duck, bag, values
from emulators.snowflake import worksheet_on

PLACEHOLDERS = {
    "<LAKE_BUCKET>": "lake",
    "<STORAGE_INTEGRATION>": "LAKE",
    "<SNS_TOPIC_ARN>": "arn:aws:sns:eu-west-1:000000000000:ready",
}
ACCOUNT = """
CREATE DATABASE ACME; CREATE DATABASE GLOBEX; CREATE DATABASE EDGE;
CREATE STORAGE INTEGRATION LAKE TYPE = EXTERNAL_STAGE STORAGE_ALLOWED_LOCATIONS = ('s3://lake/ready/');
"""
HOSTILE = 'it\'s "x"; DROP TABLE y; -- \\ {key} $1 /*'
CATALOG = {
    "description": HOSTILE + "\\",
    "properties": {"ITNO": {"type": "string", "title": "a\n'b\\"}},
}
SETTINGS = """
[sources.m3]
key = ["CONO", "ITNO"]
[sources.m3.tables.DYNAMIC]
current = "dynamic-table"
target_lag = "1 hour"
[sources.plain.tables.SNAPSHOT]
key = ["id"]
load = "snapshot"
[sources.plain.tables.FOLDER]
key = ["id"]
load = "snapshot-folder"
[sources.plain.tables.RELOADED]
key = ["id"]
[sources.plain.tables.ODP]
key = ["id"]
[sources.plain.tables.TWO_ORDERS]
key = ["id"]
order_by = ["day", "step"]
[sources.plain.tables.TYPES]
key = ["id"]
bad_values = "rescue"
[sources.plain.tables.TYPES.types]
at = "timestamp"
zoned = "timestamp_tz"
clock = "time"
real = "double"
exact = "decimal(38,10)"
"""


def counted(number, change, **more):
    return {"CONO": 100, "ITNO": number, "CHNO": change, **more}


EDGES = {
    "m3/SCALE/1.json": lines(item("A", GRWE=5), item("B", GRWE=99999999999999999999)),
    "m3/SCALE/2.json": lines(item("C", GRWE=3.7)),
    "m3/SCALE/3.json": '{"CONO":100,"ITNO":"D","variationNumber":1,"GRWE":0.000000000000000001}',
    "m3/NULLS/1.json": lines(item("A", NEVER=None, LATER=None)),
    "m3/NULLS/2.json": lines(item("B", NEVER=None, LATER=1.5)),
    "m3/COUNTED/1.json": lines(counted("A", 3), counted("B", 1), counted("C", 4)),
    "m3/COUNTED/2.json": lines(
        counted("A", 2), counted("B", 1, deleted=True), counted("C", 4, deleted=True)
    ),
    "m3/COUNTED/3.json": lines(counted("B", 2), counted("C", 1)),
    "m3/LAPS/1.json": lines(counted("A", 998, timestamp="2026-03-29T02:30:00")),
    "m3/LAPS/2.json": lines(counted("A", 3, timestamp="20260330023000")),
    "m3/LAPS/3.json": lines(counted("A", 999, timestamp="2026-03-29T22:30:00-05:00")),
    "plain/ODP/1.csv": "id,ODQ_TSN\n1,20260102030405.000001000\n1,20251231220000000002000\n",
    "m3/GAPS/1.json": lines(item("A", 5, ITDS="ordered"), item("B", 5, ITDS="ordered")),
    "m3/GAPS/2.json": lines(counted("A", 6, ITDS="gap"), counted("B", 6, ITDS="gap")),
    "m3/GAPS/3.json": lines(item("A", 4, ITDS="late"), item("B", 7, ITDS="newer")),
    "m3/DYNAMIC/1.json": lines(item("A"), item("B"), item(" ", ITDS="blank")),
    "m3/DYNAMIC/2.json": lines(item("A", 2, deleted=True), item("", 2, ITDS="empty")),
    "m3/HOSTILE/it's 1.json": lines(item(HOSTILE, **{HOSTILE: "\\N", "select": "", "a.b": 1})),
    "plain/LETTERS/1.json": lines({"Straße": "a", "größe": 2, "année": 3}),
    "plain/RESERVED/1.json": lines({"current_date": "a", "LocalTime": "b", "order": "c"}),
    'plain/O\'DD "NAME"; --/1.json': lines({"id": 1}),
    "plain/SNAPSHOT/1.json": lines({"id": 1, "v": "a"}, {"id": 2, "v": "a"}, {"id": 3, "v": "a"}),
    "plain/SNAPSHOT/2.json": lines({"id": 1, "v": "a"}, {"id": 2, "v": "b"}),
    "plain/RELOADED/1.json": lines({"id": 1}),
    "plain/RELOADED/2.json": lines({"id": 2}),
    "plain/KEYLESS.json": lines({"v": "a"}, {"v": "a"}),
    "plain/FOLDER/mon/a.json": lines({"id": 1, "v": "mon"}, {"id": 9, "v": "mon"}),
    "plain/FOLDER/mon/_SUCCESS": "",
    "plain/FOLDER/tue/a.json": lines({"id": 1, "v": "tue"}),
    "plain/FOLDER/tue/b.json": lines({"id": 2, "v": "tue"}),
    "plain/FOLDER/tue/_SUCCESS": "",
    "plain/FOLDER/wed/a.json": lines({"id": 1, "v": "unfinished"}),
    "plain/TWO_ORDERS/1.json": lines(
        {"id": 1, "day": 2, "step": 1}, {"id": 1, "day": 1, "step": 9}
    ),
    "plain/TWO_ORDERS/2.json": lines({"id": 2, "day": 1, "step": 1}, {"id": 2}),
    "plain/TYPES/1.json": lines(
        {"id": 1, "at": "2026-03-29T02:30:00.123456", "zoned": "2026-03-29T02:30:00+02:00"},
        {"id": 2, "clock": "23:59:59", "real": 0.1, "exact": "1" * 28 + ".0000000001"},
        {"id": 3, "at": "never", "flag": True, "nested": {"a": [1]}},
    ),
}
EDGE_TABLES = [
    "edge.m3.LAPS",
    "edge.plain.ODP",
    "edge.plain.RELOADED",
    *(f"edge.m3.{name}" for name in ("SCALE", "NULLS", "COUNTED", "GAPS", "DYNAMIC", "HOSTILE")),
    *(f"edge.plain.{name}" for name in ("LETTERS", "RESERVED", "SNAPSHOT", "KEYLESS", "FOLDER")),
    *(f"edge.plain.{name}" for name in ("TWO_ORDERS", "TYPES", 'O\'DD "NAME"; --')),
]


def view(table, suffix=""):
    return ".".join(
        '"' + part.replace('"', '""') + '"' for part in (table + suffix).upper().split(".")
    )


@pytest.fixture(scope="module")
def lake(erpipe, tmp_path_factory):
    edges = {f"edge/{key}": content for key, content in EDGES.items()}
    first = {"edge/plain/RELOADED.json": lines({"id": 1}, {"id": 9})}
    landing = files.write(
        tmp_path_factory.mktemp("landing"), first | files.read(SAMPLES / "landing") | edges
    )
    own = {"edge/tenant.toml": SETTINGS, "edge/catalog/HOSTILE.json": json.dumps(CATALOG)}
    lake = tmp_path_factory.mktemp("lake")
    files.write(lake / "config", files.read(SAMPLES / "config") | own)
    erpipe("run", landing, "--lake", lake)
    erpipe("retract", "edge/plain/RELOADED/2.json", "--reason", "test", "--lake", lake)
    erpipe("reload", "--table", "RELOADED", "--since", "2026-01-01T00:00:30Z", "--lake", lake)
    return lake


@pytest.fixture(scope="module")
def printed(erpipe, lake):
    return erpipe("sql", "--dialect", "snowflake", "--lake", lake).out


@pytest.fixture(scope="module")
def script(printed):
    return re.sub("|".join(PLACEHOLDERS), lambda found: PLACEHOLDERS[found[0]], printed)


@pytest.fixture(scope="module")
def duck(erpipe, lake):
    return Duck(erpipe, lake)


@pytest.fixture(scope="module")
def account(lake, script):
    with worksheet_on(lake) as worksheet:
        worksheet.run_script(ACCOUNT + script)
        yield worksheet


def differences(account, duck, table):
    found = {}
    for suffix in ("", "_CHANGES", "_HISTORY"):
        select = f"SELECT * FROM {view(table, suffix)}"
        ours, theirs = bag(account.query(select)), bag(duck.query(select))
        if ours != theirs or not ours:
            found[table + suffix] = {"Snowflake": ours - theirs, "DuckDB": theirs - ours}
    return found


@pytest.mark.parametrize("table", [*SAMPLE_TABLES, *EDGE_TABLES])
def test_current_rows_changes_and_history_are_those_of_duckdb(account, duck, table):
    assert differences(account, duck, table) == {}


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("GRWE FROM M3.SCALE", [(Decimal("1e-18"),), (Decimal("3.7"),), (5,), (10**20 - 1,)]),
        ("ITNO, NEVER, LATER FROM M3.NULLS", [("A", None, None), ("B", None, Decimal("1.5"))]),
        ("ITNO, CHNO FROM M3.COUNTED", [("A", 3), ("C", 1)]),
        ("CHNO FROM M3.LAPS", [(3,)]),
        ("ITNO, ITDS FROM M3.GAPS", [("A", "gap"), ("B", "newer")]),
        ("ITNO, ITDS FROM M3.DYNAMIC", [("", "empty"), ("B", None)]),
        (f'ITNO, {view(HOSTILE)}, "SELECT" FROM M3.HOSTILE', [(HOSTILE, "\\N", "")]),
        ("ID, V FROM PLAIN.SNAPSHOT", [(1, "a"), (2, "b")]),
        ("ID, V FROM PLAIN.FOLDER", [(1, "tue"), (2, "tue")]),
        ("ID FROM PLAIN.RELOADED", [(1,)]),
        ("V FROM PLAIN.KEYLESS", [("a",), ("a",)]),
        ('ID, "DAY" FROM PLAIN.TWO_ORDERS', [(1, 2), (2, None)]),
    ],
    ids=lambda value: value.rsplit(".", 1)[1] if isinstance(value, str) else "",
)
def test_current_rows_are_the_right_ones(account, select, expected):
    columns, table = select.rsplit(" FROM ", 1)
    assert values(account.query(f"SELECT {columns} FROM EDGE.{table} ORDER BY 1")) == expected


def test_only_the_table_that_asks_is_dynamic(account, script):
    assert account.dynamic_tables == {"DYNAMIC"}
    assert "TARGET_LAG = '3600 seconds'" in script


def test_running_the_script_again_with_every_file_loaded_twice_changes_no_view(lake, script, duck):
    edges = script[script.index("-- edge/") : script.index("-- globex/")]
    forced = edges.replace("ON_ERROR = ABORT_STATEMENT", "FORCE = TRUE")
    with worksheet_on(lake) as account:
        account.run_script(ACCOUNT + edges + forced)
        assert account.query("SELECT COUNT(*) AS N FROM EDGE.M3.GAPS_RAW_G1") == [{"N": 12}]
        for table in ("m3.COUNTED", "m3.GAPS", "plain.SNAPSHOT", "plain.FOLDER", "plain.KEYLESS"):
            assert differences(account, duck, f"edge.{table}") == {}


def test_a_snapshot_folder_shows_only_when_snowflake_has_all_of_it(erpipe, lake):
    printed = erpipe("sql", "--dialect", "snowflake", "--lake", lake, "--table", "FOLDER").out
    with worksheet_on(lake) as account:
        account.run_script(
            ACCOUNT + re.sub("<[A-Z_]+>", lambda p: PLACEHOLDERS.get(p[0], ""), printed)
        )
        account.query("DELETE FROM EDGE.PLAIN.FOLDER_RAW_G1 WHERE ID = 2")
        current = account.query("SELECT ID, V FROM EDGE.PLAIN.FOLDER ORDER BY 1")
    assert values(current) == [(1, "mon"), (9, "mon")]


@pytest.mark.parametrize("table", ["EKPO", "GAPS", "DYNAMIC", "HOSTILE", "FOLDER"])
def test_sqlfluff_parses_the_script(erpipe, lake, table):
    printed = erpipe("sql", "--dialect", "snowflake", "--lake", lake, "--table", table).out
    script = re.sub("<[A-Z_]+>", lambda found: PLACEHOLDERS.get(found[0], ""), printed)
    # Snowflake documents the empty list, which sqlfluff refuses.
    script = script.replace("NULL_IF = ()", "NULL_IF = ('')")
    config = sqlfluff.core.FluffConfig(overrides={"dialect": "snowflake", "templater": "raw"})
    parsed = sqlfluff.core.Linter(config=config).parse_string(script)
    assert [violation.desc() for violation in parsed.violations] == []
    assert len(list(parsed.tree.recursive_crawl("statement"))) == script.count(";\n")


def test_placeholders_are_marked_and_announced(printed):
    first, rest = printed.split("\n", 1)
    assert first.startswith("-- Replace each placeholder")
    assert set(re.findall("<[A-Z_]+>", rest)) == set(PLACEHOLDERS)


def test_the_script_deletes_no_rows_but_retracted_ones(account):
    verbs = {" ".join(statement.sql.split()[:4]) for statement in account.statements}
    destructive = {verb for verb in verbs if re.match("DROP|DELETE|TRUNCATE|CREATE OR", verb)}
    retracted = 'DELETE FROM "EDGE"."PLAIN"."RELOADED_RAW_G1" WHERE'
    assert destructive == {"CREATE OR REPLACE VIEW", "CREATE OR REPLACE DYNAMIC", retracted}
