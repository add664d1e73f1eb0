"""Putting a table right in Snowflake: retract, reload, rebuild, and views that have gone stale."""

import time
from datetime import UTC, date, datetime

import pytest

from cloud.support.command import finish
from cloud.support.files import item, lines
from cloud.support.rows import values
from emulators.snowflake import SqlError
from emulators.waiting import wait_until

WRONG = "acme/m3/MITMAS/wrong.json"


@pytest.fixture
def connected(site, snowflake, keys):
    site.connect(snowflake, keys)
    site.landing.put("acme/m3/MITMAS/1.json", lines(item("A", GRWE=5)))
    site.erpipe("run")
    wait_until(lambda: snowflake.loads, "the pipe")
    return site


def select(snowflake, sql):
    return values(snowflake.query(sql))


def test_a_part_that_the_pipe_loads_after_its_retraction_never_shows(connected, snowflake):
    with snowflake.pipes_paused():
        connected.landing.put(WRONG, lines(item("A", 2, GRWE=6), item("B")))
        before = connected.lake.keys("ready/")
        connected.erpipe("run")
        [key] = set(connected.lake.keys("ready/")) - set(before)
        part = connected.lake.get(key)
        connected.erpipe("retract", WRONG, "--reason", "test")
        # As if the pipe had read the part just before it was deleted.
        connected.lake.put(key, part)
    wait_until(lambda: len(snowflake.loads) == 2, "the pipe")
    connected.lake.delete(key)
    raw = "SELECT COUNT(ITNO) FROM ACME.M3.MITMAS_RAW_G1"
    assert select(snowflake, raw) == [(3,)]
    for view in ("MITMAS", "MITMAS_CHANGES", "MITMAS_HISTORY"):
        assert select(snowflake, f"SELECT ITNO, GRWE FROM ACME.M3.{view}") == [("A", 5)]
    assert "taken out" in connected.erpipe("reconcile", status=1).out
    connected.erpipe("reconcile", "--mend")
    assert select(snowflake, raw) == [(1,)]


def test_reconcile_finds_and_mends_a_view_that_rounds(connected, snowflake):
    [old] = [s.sql for s in snowflake.statements if 'VIEW "ACME"."M3"."MITMAS" (' in s.sql]
    connected.landing.put("acme/m3/MITMAS/2.json", lines(item("B", GRWE=3.7)))
    connected.erpipe("run")
    wait_until(lambda: len(snowflake.loads) == 2, "the pipe")
    # A slow publisher's statement lands last.
    snowflake.run_script(old)
    weight = "SELECT GRWE::FLOAT FROM ACME.M3.MITMAS WHERE ITNO = 'B'"
    assert select(snowflake, weight) == [(4,)]
    assert "not made from g1 v2: M3.MITMAS" in connected.erpipe("reconcile", status=1).err
    assert "now made anew" in connected.erpipe("reconcile", "--mend").out
    assert select(snowflake, weight) == [(3.7,)]
    connected.erpipe("reconcile")


@pytest.mark.parametrize("is_stamped", [True, False])
def test_views_under_an_old_target_go_and_those_of_users_stay(connected, snowflake, is_stamped):
    [made] = [s.sql for s in snowflake.statements if 'VIEW "ACME"."M3"."MITMAS" (' in s.sql]
    if not is_stamped:
        made = made.replace("[erpipe:", "[")
    snowflake.run_script(made + ";" + made.replace('."MITMAS" (', '."COPY" (', 1))
    connected.configure("[sources.m3.tables.MITMAS]\ntarget = 'sales.ITEMS'")
    connected.erpipe("run")
    connected.erpipe("reconcile")
    for view in ("SALES.ITEMS", "M3.COPY"):
        assert select(snowflake, f"SELECT ITNO FROM ACME.{view}") == [("A",)]
    for view in ("MITMAS", "MITMAS_HISTORY"):
        with pytest.raises(SqlError, match="does not exist"):
            snowflake.query(f"SELECT * FROM ACME.M3.{view}")


def test_the_functions_replace_a_grown_file_and_keep_a_retraction_and_a_reload(cloud):
    def land(name, *records):
        cloud.deployment.land(f"mended/m3/MITMAS/{name}.json", lines(*records))

    def items():
        return [row[0] for row in cloud.select("SELECT ITNO FROM MENDED.M3.MITMAS ORDER BY 1")]

    land("old", item("GHOST"), item("A", 9))
    land("wrong", item("WRONG"))
    cloud.settle()
    time.sleep(1)
    since = datetime.now(UTC).replace(microsecond=0).isoformat()
    land("full", item("A"))
    cloud.erpipe("retract", "mended/m3/MITMAS/wrong.json", "--reason", "test")
    cloud.settle()
    assert items() == ["A", "GHOST"]

    land("full", item("A"), item("B"))
    cloud.erpipe("reload", "--table", "mended/m3/MITMAS", "--since", since)
    land("new", item("C"))
    cloud.settle()
    assert items() == ["A", "B", "C"]
    assert cloud.select("SELECT COUNT(*) FROM MENDED.M3.MITMAS_CHANGES") == [(5,)]
    ghost = "SELECT _VALID_TO FROM MENDED.M3.MITMAS_HISTORY WHERE ITNO = 'GHOST'"
    assert cloud.select(ghost) == [(datetime.fromisoformat(since),)]
    cloud.erpipe("reconcile", "--tenant", "mended", "--mend")


def test_the_functions_rebuild_a_table_while_files_keep_landing(cloud):
    deployment, landed = cloud.deployment, []

    def land():
        landed.append(f"I{len(landed):02}")
        record = item(landed[-1], RGDT=20260102)
        deployment.land(f"rebuilt/m3/MITMAS/{landed[-1]}.json", lines(record))

    def items():
        return [row[0] for row in cloud.select("SELECT ITNO FROM REBUILT.M3.MITMAS ORDER BY 1")]

    for _ in range(4):
        land()
    cloud.settle()
    settings = "[sources.m3.tables.MITMAS]\ntypes.RGDT = 'date'\nexport.csv = 'items'"
    deployment.configure("rebuilt", settings)
    requests = cloud.aws.record()
    rebuild = cloud.erpipe.start("rebuild", "--table", "rebuilt/m3/MITMAS", "--wait", 2)
    wait_until(lambda: deployment.lake_keys("state/rebuilt/m3/MITMAS/schema/g0002"), "g2")
    for _ in range(3):
        land()
        wait_until(lambda: items() == landed, "the new row in the views")
    assert "now show g2" in finish(rebuild).out
    land()
    cloud.settle()

    assert items() == landed
    assert cloud.select("SELECT DISTINCT RGDT FROM REBUILT.M3.MITMAS") == [(date(2026, 1, 2),)]
    assert len(deployment.lake_keys("exports/rebuilt/")) == len(landed)
    assert deployment.lake_keys("staged/rebuilt/") == []
    reads = [sent for sent in requests() if sent.service == "s3" and sent.operation == "GetObject"]
    readers = {sent.role for sent in reads if sent.bucket == deployment.landing}
    assert readers == {"erpipe-dev-convert"}
    cloud.erpipe("reconcile", "--tenant", "rebuilt", "--mend")
