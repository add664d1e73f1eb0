"""Each function on folders, with the sample events."""

import json
import shutil

import pytest

from cloud.support import files
from cloud.support.command import SAMPLES, Erpipe
from cloud.support.functions import invoke, sample_event
from cloud.support.rows import SAMPLE_TABLES, Duck, bag

CHAIN = ("convert", "translate", "partition", "snowpipe")


@pytest.fixture
def lake(tmp_path):
    shutil.copytree(SAMPLES / "config", tmp_path / "lake" / "config")
    return tmp_path / "lake"


@pytest.fixture
def local(erpipe, lake):
    return erpipe.at(SAMPLES / "landing", lake)


def outcomes(answer):
    assert answer.succeeded, answer.body
    assert answer.body["batchItemFailures"] == []
    return [(result["key"], result["outcome"], result["rows"]) for result in answer.body["results"]]


def leftovers(lake):
    return [key for key in files.read(lake) if key.startswith(("work/", "jobs/"))]


@pytest.mark.parametrize(
    ("event", "key", "rows", "later"),
    [
        ("convert-s3", "acme/m3/MITMAS/0001_full.json", 8, []),
        ("convert-sqs", "acme/sap/EKPO/0001_full.csv", 6, ["translate"]),
        ("convert-sns", "acme/m3/OOLINE/0001_full.json", 12, ["partition"]),
        ("convert-eventbridge", "acme/m3/OCUSMA/0001_full.json", 6, []),
    ],
)
def test_each_wrapping_takes_its_file_along_the_chain_once(local, lake, event, key, rows, later):
    assert outcomes(invoke(local, "convert", sample_event(event))) == [(key, "forwarded", rows)]
    for function in CHAIN[1:]:
        outcome = "published" if function == "snowpipe" else "forwarded"
        expected = [(key, outcome, rows)] if function in (*later, "snowpipe") else []
        assert outcomes(invoke(local, function, sample_event("waiting-jobs"))) == expected
    before = files.read(lake)
    assert outcomes(invoke(local, "convert", sample_event(event))) == [(key, "nothing to do", None)]
    assert files.read(lake) == before
    assert leftovers(lake) == []


def test_the_chain_gives_the_rows_and_exports_of_erpipe_run(local, lake, samples, tmp_path):
    sweeps = invoke(local, "snowpipe", {"action": "sweep-now"}).body["results"]
    assert sum(sweep["resent"] for sweep in sweeps) == len(files.read(SAMPLES / "landing"))
    for function in CHAIN:
        assert outcomes(invoke(local, function, sample_event("waiting-jobs")))
    duck = Duck(local, lake)
    for table in SAMPLE_TABLES:
        for select in (f"FROM {table}{suffix}" for suffix in ("", "_CHANGES", "_HISTORY")):
            assert bag(duck.query(select)) == bag(samples.query(select))
    local("run", "--lake", tmp_path / "one-pass", "--config", SAMPLES / "config")
    assert files.read(lake / "exports") == files.read(tmp_path / "one-pass" / "exports") != {}
    [sent] = invoke(local, "snowpipe", sample_event("sweep")).body["results"]
    sweeps = invoke(local, "snowpipe", sample_event("waiting-jobs")).body["results"]
    assert len(sweeps) == sent["sweeps"]
    totals = [sum(sweep[name] for sweep in sweeps) for name in ("files", "resent", "unreconciled")]
    assert totals == [17, 0, 0]
    assert leftovers(lake) == []


def test_a_message_fails_alone_and_a_direct_call_fails_whole(local):
    event = sample_event("convert-sqs")
    event["Records"].insert(0, event["Records"][0] | {"messageId": "strange", "body": "{}"})
    answer = invoke(local, "convert", event)
    assert answer.body["batchItemFailures"] == [{"itemIdentifier": "strange"}]
    assert [result["outcome"] for result in answer.body["results"]] == ["forwarded"]
    assert [line["message_id"] for line in answer.log if line.get("level") == "ERROR"] == [
        "strange"
    ]
    assert not invoke(local, "convert", {}).succeeded


def test_ionapi_checks_and_pulls_into_folders(aws, site, infor, tmp_path):
    infor.apply(objects=[{"table": "MITMAS", "count": 3, "records": 2}])
    secret = site.set_secret("ionapi", infor.ionapi)
    settings = f"[sources.m3]\nionapi = {{ secret = '{secret}', tables = ['MITMAS'] }}"
    lake = files.write(tmp_path / "lake", {"config/acme/tenant.toml": settings})
    (landing := tmp_path / "landing").mkdir()
    local = Erpipe(aws.environment).at(landing, lake)
    check = invoke(local, "ionapi", sample_event("ionapi-check"))
    assert [(report["tenant"], report["error"]) for report in check.body["results"]] == [
        ("acme", None)
    ]
    assert files.read(landing) == {}
    pull = invoke(local, "ionapi", {"action": "pull", "tenant": "acme"})
    assert b"".join(files.read(landing).values()).decode().splitlines() == infor.records("MITMAS")
    assert [(line["Files"], line["Rows"]) for line in pull.log if "_aws" in line] == [(3, 6)]
    assert infor.secrets_in(json.dumps([check.body, check.log, pull.body, pull.log])) == []
