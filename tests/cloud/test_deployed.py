"""From an upload to Snowflake, through the deployed functions and their real events."""

import base64
import random

import pytest

from cloud.support import files
from cloud.support.command import SAMPLES
from cloud.support.files import item, lines
from cloud.support.rows import LANDING_STAMPS, SAMPLE_TABLES, bag
from emulators.waiting import wait_until


def land(cloud, tenant, name, *records):
    cloud.deployment.land(f"{tenant}/m3/MITMAS/{name}.json", lines(*records))


def test_the_samples_give_duckdbs_rows_with_a_column_added_and_every_event_twice(cloud, samples):
    deployment, landing = cloud.deployment, files.read(SAMPLES / "landing")
    later = {key for key in landing if "0003" in key or "0004" in key}
    for key in landing.keys() - later:
        deployment.land(key, landing[key])
    # Once while the first events are still at work, and once after all have ended.
    deployment.repeat_events()
    cloud.settle()
    assert "CFI1" not in cloud.snowflake.query("SELECT * FROM ACME.M3.MITMAS")[0]
    cloud.snowflake.load_next_file_twice("acme/m3/MITMAS")
    with cloud.snowflake.pipes_paused():
        for key in later:
            deployment.land(key, landing[key])
        deployment.wait_until_idle()
    assert deployment.repeat_events() > 2 * len(landing)
    cloud.settle()
    for table in SAMPLE_TABLES:
        for select in (f"SELECT * FROM {table}", f"SELECT * FROM {table}_CHANGES"):
            ours, theirs = cloud.snowflake.query(select), samples.query(select)
            assert bag(ours, LANDING_STAMPS) == bag(theirs, LANDING_STAMPS)
    assert cloud.select("SELECT COUNT(*) FROM ACME.M3.OOLINE_RAW_G1") == [(19,)]
    assert len(deployment.lake_keys("exports/globex/crm/CLIENTS/")) > 1
    cloud.erpipe("reconcile", "--tenant", "acme")
    steps = {"convert": "sap/EKPO", "translate": "sap/EKPO", "partition": "m3/OOLINE"}
    for function, table in (steps | {"snowpipe": "m3/OOLINE"}).items():
        assert f"acme/{table}" in {record.get("table") for record in deployment.records(function)}


def test_an_unchanged_schema_makes_no_statement_even_in_a_cold_function(cloud):
    land(cloud, "drift", "1", item("A", GRWE=5))
    cloud.settle()
    cloud.deployment.configure("drift", "# As before.")
    before = len(cloud.snowflake.statements)
    land(cloud, "drift", "2", item("B", GRWE=6))
    cloud.settle()
    assert cloud.snowflake.statements[before:] == []
    assert cloud.items("drift") == ["A", "B"]


def test_each_function_embeds_its_files_rows_and_bytes_in_its_log(cloud):
    deployment, content = cloud.deployment, lines(item("A"), item("B"), item("C"))
    before = {function: len(deployment.records(function)) for function in ("convert", "snowpipe")}
    deployment.land("counted/m3/MITBAL/1.json", content)
    cloud.settle()
    for function, count in before.items():
        [line] = [record for record in deployment.records(function)[count:] if "_aws" in record]
        [directive] = line["_aws"]["CloudWatchMetrics"]
        assert [[line[name] for name in names] for names in directive["Dimensions"]] == [
            ["dev", function]
        ]
        embedded = {metric["Name"]: line[metric["Name"]] for metric in directive["Metrics"]}
        assert 0 <= embedded.pop("DelaySeconds") < 120
        assert embedded == {"Files": 1, "Rows": 3, "Bytes": len(content), "FailedFiles": 0}


def test_keys_that_events_encode_are_found(cloud):
    names = ["a b", "a+b", "a%20b", "ä€&=?"]
    land(cloud, "awkward", names[0], item(names[0]))
    cloud.settle()
    for name in names[1:]:
        land(cloud, "awkward", name, item(name))
    cloud.settle()
    rows = cloud.select("SELECT ITNO, _FILE FROM AWKWARD.M3.MITMAS")
    assert sorted(rows) == sorted((name, f"awkward/m3/MITMAS/{name}.json") for name in names)


@pytest.mark.parametrize(("table", "step"), [("MITMAS", "translate"), ("MITFAC", "partition")])
def test_a_file_of_several_ranges_and_parts_passes_each_function(cloud, table, step):
    noise = random.Random(1)
    texts = [base64.b64encode(noise.randbytes(3000)).decode() for _ in range(3200)]
    content = lines(*(item(f"{number:04}", ITDS=text) for number, text in enumerate(texts)))
    requests = cloud.aws.record()
    cloud.deployment.land(f"large/m3/{table}/1.json", content)
    cloud.settle()
    uploaders = {request.role for request in requests() if request.operation == "UploadPart"}
    assert uploaders == {"erpipe-dev-convert", f"erpipe-dev-{step}"}
    loaded = cloud.select(f"SELECT NOTE FROM LARGE.M3.{table}_CHANGES ORDER BY ITNO")
    assert [text for (text,) in loaded] == texts


def test_a_bad_file_is_recorded_and_counted_but_not_retried(cloud):
    deployment, key = cloud.deployment, "bad/m3/MITMAS/1.json"
    before = [deployment.metric("convert", name) for name in ("FailedFiles", "Retries")]
    deployment.land(key, lines(item("A")) + b'{"CONO": 100, oops\n')
    # A message that is due for a retry would keep the queue from emptying.
    cloud.settle()
    after = [deployment.metric("convert", name) for name in ("FailedFiles", "Retries")]
    assert after == [before[0] + 1, before[1]]
    assert ("bad", "m3/MITMAS") in deployment.troubles("convert", "FailedFiles")
    [failure] = cloud.erpipe("status", "--tenant", "bad", "--json", status=1).json["files"]
    assert (failure["state"], failure["key"]) == ("failed", key)
    assert "line 2" in failure["reason"]
    assert deployment.lake_keys("ready/bad/") == []
    land(cloud, "bad", "1", item("A"), item("B"))
    cloud.settle()
    assert cloud.erpipe("status", "--tenant", "bad", "--json").json["files"] == []
    assert cloud.items("bad") == ["A", "B"]


def test_a_broken_tenants_files_wait_while_others_load(cloud):
    deployment = cloud.deployment
    with deployment.retrying_after("convert", 1):
        land(cloud, "broken", "1", item("B"))
        wait_until(deployment.dead_letters, "the tenth failure")
    land(cloud, "healthy", "1", item("H"))
    cloud.settle()
    assert deployment.dead_letters() == {"convert": 1}
    assert cloud.items("healthy") == ["H"]
    assert deployment.lake_keys("ready/broken/") == []
    assert "tenant.toml, line 2" in cloud.erpipe("status", "--tenant", "broken", status=2).err
    deployment.configure("broken", "[sources.m3.tables.MITMAS]\nkey = ['ITNO']\n")
    assert "Sent 1 dead letter back" in cloud.erpipe("replay").out
    cloud.settle()
    assert cloud.items("broken") == ["B"]


def test_a_failed_message_returns_after_a_minute_and_then_ever_later(cloud, keys):
    deployment, queue = cloud.deployment, "erpipe-dev-snowpipe"
    before = len(cloud.aws.retry_delays(queue))
    deployment.set_secret("patient", "snowflake", "not a key")
    with deployment.retrying_after("snowpipe", 1):
        land(cloud, "patient", "1", item("A"))
        wait_until(deployment.dead_letters, "the tenth failure")
    delays = cloud.aws.retry_delays(queue)[before:]
    deployment.set_secret("patient", "snowflake", keys.private_key)
    cloud.erpipe("replay")
    cloud.settle()
    assert delays[:9] == [60, 120, 240, 480, 960, 1920, 3840, 7200, 7200]


def test_nothing_is_lost_while_snowflake_is_down(cloud):
    deployment = cloud.deployment
    with deployment.retrying_after("snowpipe", 8):
        with cloud.snowflake.down():
            land(cloud, "outage", "1", item("A"))
            cloud.await_log("snowpipe", "ERROR", "cannot be reached for tenant outage")
            assert deployment.lake_keys("ready/outage/") == []
        wait_until(lambda: deployment.lake_keys("ready/outage/"), "the next delivery")
        cloud.settle()
    assert cloud.items("outage") == ["A"]


def test_replay_finishes_a_job_that_became_a_dead_letter(cloud, keys):
    deployment = cloud.deployment
    deployment.set_secret("dead", "snowflake", "not a key")
    with deployment.retrying_after("snowpipe", 1):
        land(cloud, "dead", "1", item("A"))
        wait_until(deployment.dead_letters, "the tenth failure")
    assert deployment.dead_letters() == {"snowpipe": 1}
    deployment.set_secret("dead", "snowflake", keys.private_key)
    assert "Sent 1 dead letter back" in cloud.erpipe("replay").out
    cloud.settle()
    assert cloud.items("dead") == ["A"]


def test_the_sweep_mends_a_lost_event_and_a_skipped_part_and_reports_silence(cloud):
    deployment, lost, skipped = (
        cloud.deployment,
        "lost/m3/MITMAS/1.json",
        "skipped/m3/MITMAS/1.json",
    )
    silent, resent = (deployment.metric("snowpipe", name) for name in ("SilentTables", "Resent"))
    cloud.snowflake.skip_next_file("ready/skipped/", "Remote file was not readable")
    deployment.land(skipped, lines(item("S")))
    cloud.settle()
    with deployment.losing_event("convert"):
        deployment.land(lost, lines(item("L")))

    # The scheduled sweep leaves young files alone.
    deployment.fire_schedule("sweep")
    cloud.settle()
    assert (cloud.items("skipped"), deployment.lake_keys("ready/lost/")) == ([], [])
    assert deployment.metric("snowpipe", "SilentTables") == silent + 1

    assert deployment.troubles("snowpipe", "SilentTables") == {("silent", "m3/MITMAS")}

    sweeps = deployment.invoke("snowpipe", {"action": "sweep-now"})["results"]
    for name, tenant in (("resent", "lost"), ("mended", "skipped"), ("silent", "silent")):
        assert {sweep["tenant"]: sweep[name] for sweep in sweeps if sweep[name]} == {tenant: 1}
    cloud.settle()
    assert (cloud.items("lost"), cloud.items("skipped")) == (["L"], ["S"])
    assert deployment.metric("snowpipe", "Resent") == resent + 1


def test_the_sweep_mends_a_lost_job_which_then_does_nothing(cloud):
    deployment = cloud.deployment
    with deployment.losing_event("snowpipe"):
        land(cloud, "stalled", "1", item("A"))
    assert deployment.lake_keys("ready/stalled/") == []
    deployment.invoke("snowpipe", {"action": "sweep-now"})
    cloud.settle()
    assert cloud.items("stalled") == ["A"]
    [late] = deployment.invoke("snowpipe", {"action": "jobs"})["results"]
    assert late["outcome"] == "nothing to do"
    assert len(deployment.lake_keys("ready/stalled/")) == 1


def test_a_snapshot_folder_replaces_the_table_once_it_is_sealed(cloud):
    def land_stock(name, *numbers):
        content = lines(*({"id": number} for number in numbers))
        cloud.deployment.land(f"folders/plain/STOCK/{name}", content)

    def stock():
        cloud.settle()
        return [
            number for (number,) in cloud.select("SELECT ID FROM FOLDERS.PLAIN.STOCK ORDER BY 1")
        ]

    land_stock("day1/a.json", 1, 2)
    land_stock("day1/b.json", 3)
    land_stock("day1/_SUCCESS")
    assert stock() == [1, 2, 3]
    land_stock("day2/a.json", 2)
    land_stock("day2/b.json", 4)
    assert stock() == [1, 2, 3]
    land_stock("day2/_SUCCESS")
    assert stock() == [2, 4]


def test_a_scheduled_pull_reaches_the_current_rows_and_survives_a_rotation(cloud, infor):
    deployment, secret = cloud.deployment, "erpipe/dev/{tenant}/ionapi"
    source = f"[sources.m3]\nionapi = {{ secret = '{secret}', tables = ['MITMAS'] }}\n"
    deployment.configure("pulled", source)
    entry = {"schema": {"properties": {"RGDT": {"type": "string", "format": "date"}}}}

    def pull(*records, **scenario):
        infor.apply(objects=[{"table": "MITMAS", "payload": lines(*records).decode()}], **scenario)
        deployment.set_secret("pulled", "ionapi", infor.ionapi.encode())
        deployment.fire_schedule("pull-pulled")
        cloud.settle()
        rows = cloud.select("SELECT ITNO, RGDT FROM PULLED.M3.MITMAS ORDER BY 1")
        return [(number, day and day.isoformat()) for number, day in rows]

    first = pull(item("A", RGDT="2026-01-02"), item("B"), catalog={"MITMAS": entry})
    assert first == [("A", "2026-01-02"), ("B", None)]
    changes = (item("A", 2, RGDT="2026-01-03"), item("B", 2, deleted=True))
    assert pull(*changes, rotate_secret=True, revoke_tokens=True) == [("A", "2026-01-03")]
    assert infor.calls("unauthorized") > 0
    assert (deployment.metric("ionapi", "Rows"), deployment.metric("ionapi", "PullFailures")) == (
        4,
        0,
    )
    assert infor.secrets_in("\n".join(deployment.logs("ionapi"))) == []


def test_a_failing_table_is_named_and_multiplies_no_pulls(cloud, infor):
    deployment, secret = cloud.deployment, "erpipe/dev/{tenant}/ionapi"
    source = f"[sources.m3]\nionapi = {{ secret = '{secret}', tables = ['MITMAS'] }}\n"
    deployment.configure("pulled", source)
    infor.apply(objects=[{"table": "MITMAS"}], faults={"fail": {"dataobjects": 400}})
    deployment.set_secret("pulled", "ionapi", infor.ionapi.encode())
    pulls = deployment.metric("ionapi", "Pulls")
    deployment.fire_schedule("pull-pulled")
    cloud.settle()
    assert deployment.troubles("ionapi", "PullFailures") == {("pulled", "m3/MITMAS")}
    assert (deployment.metric("ionapi", "Pulls"), deployment.metric("ionapi", "Retries")) == (
        pulls + 1,
        0,
    )
