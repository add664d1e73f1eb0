"""`erpipe ion`, with the secret in Secrets Manager and the places in S3."""

import csv
import gzip
import io
import json
import shlex
import signal
import time
from collections import Counter
from urllib.parse import quote

import pytest

from cloud.support import files
from cloud.support.command import finish
from cloud.support.rows import values
from emulators.waiting import wait_until

ACME = ("--tenant", "acme")
ROWS = '{"ITNO":"A,\\"1\\"","GRWE":0.120,"BIG":12345678901234567890123}\n{"ITNO":"B"}\n'


def configure(site, secret, via="objects", max_calls=100_000):
    name = site.set_secret("ionapi", secret)
    site.configure(
        f"[sources.m3.ionapi]\nsecret = '{name}'\ntables = ['MITMAS']\n"
        f"via = '{via}'\nmax_calls = {max_calls}"
    )


def records_in(contents):
    unpacked = (gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body for body in contents)
    return [line for body in unpacked for line in body.decode().splitlines()]


def kill_pull(erpipe, infor, call, count):
    """Sends SIGKILL to a pull once it has made so many calls. Returns what it printed."""
    goal, pull = infor.calls(call) + count, erpipe.start("ion", "pull", *ACME)
    try:
        wait_until(lambda: pull.poll() is not None or infor.calls(call) >= goal, "progress", 120)
    finally:
        pull.kill()
    said = finish(pull, -signal.SIGKILL)
    return said.out + said.err


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(str, id="text"),
        pytest.param(lambda text: text.encode("utf-8-sig"), id="binary with a BOM"),
        pytest.param(lambda text: text.encode("utf-16"), id="binary UTF-16"),
        pytest.param(
            lambda text: f"jdbc:infordatalake://ACME_TST?ionApiCredentials={quote(text, safe='')}",
            id="JDBC URL",
        ),
    ],
)
def test_check_signs_in_with_each_form_of_the_secret_and_writes_nothing(site, infor, form):
    infor.apply(objects=[{"table": "MITMAS"}])
    configure(site, form(infor.ionapi))
    said = site.erpipe("ion", "check", *ACME)
    assert said.out.splitlines()[:2] == ["acme/m3: signed in", "acme/m3/MITMAS: ok"]
    assert site.landing.keys() + site.lake.keys() == ["config/acme/tenant.toml"]
    assert infor.secrets_in(said.out + said.err) == []


def test_a_secret_without_a_value_is_named(aws, site):
    aws.client("secretsmanager").create_secret(Name=site.lake.name)
    site.configure(f"[sources.m3]\nionapi = {{ secret = '{site.lake.name}', tables = ['MITMAS'] }}")
    assert site.lake.name in site.erpipe("ion", "check", *ACME, status=2).err


def test_a_secret_that_is_rotated_amid_a_pull_is_read_again(site, infor):
    infor.apply(objects=[{"table": "MITMAS", "count": 60}], faults={"delay_ms": 200})
    configure(site, infor.ionapi)
    pull = site.erpipe.start("ion", "pull", *ACME)
    wait_until(lambda: infor.calls("download"), "the first download")
    infor.apply(rotate_secret=True)
    site.set_secret("ionapi", infor.ionapi.encode())
    infor.apply(revoke_tokens=True, faults={})
    finish(pull)
    assert infor.calls("unauthorized") > 0
    assert records_in(map(site.landing.get, site.landing.keys())) == infor.records("MITMAS")


@pytest.mark.parametrize(
    "scenario",
    [
        {"rotate_secret": True},
        {"faults": {"refuse_scopes": True}},
        {"faults": {"fail": {"token.oauth2": 400}}},
        {"faults": {"fail": {"DATAFABRIC": 401}}},
        {"faults": {"fail": {"DATAFABRIC": 302}}},
        {"faults": {"fail": {"DATAFABRIC": 403}}},
    ],
    ids=json.dumps,
)
def test_no_failure_shows_a_secret_or_a_token(site, infor, scenario):
    configure(site, infor.ionapi)
    infor.apply(objects=[{"table": "MITMAS"}], **scenario)
    for command in (["check"], ["pull"], ["query", "SELECT * FROM MITMAS"]):
        process = site.erpipe.start("ion", *command, *ACME)
        out, err = process.communicate()
        assert process.returncode in (1, 2)
        assert err
        assert infor.secrets_in(out + err) == []
        assert "\x1b" not in out + err


def test_25000_objects_land_exactly_once_across_kills(site, infor, tmp_path):
    faults = {
        "token_calls": 8000,
        "throttle_every": 997,
        "retry_after": "0",
        "cut_every": 4001,
        "truncate_every": 5003,
        "unsteady_ties": True,
    }
    infor.apply(objects=[{"table": "MITMAS", "count": 25_000, "ties": 700}], faults=faults)
    configure(site, infor.ionapi)
    # The emulator's S3 would take minutes for so many. The state and the secret stay in it.
    (landing := tmp_path / "landing").mkdir()
    erpipe = site.erpipe.at(landing, site.lake.url)
    said = [kill_pull(erpipe, infor, "download", count) for count in (300, 4100, 2500, 5200)]
    said.append(erpipe("ion", "pull", *ACME).out)
    landed = (body for key, body in files.read(landing).items() if "/." not in f"/{key}")
    assert Counter(records_in(landed)) == Counter(infor.records("MITMAS"))
    assert min(infor.calls("failed"), infor.calls("unauthorized")) > 0
    assert infor.secrets_in("".join(said)) == []


@pytest.mark.parametrize(("via", "call"), [("objects", "download"), ("compass", "result")])
def test_records_reach_s3_exactly_once_across_kills(site, infor, via, call):
    small_pages = {"page_bytes": 4000, "short_pages": 60}
    batch = {"table": "MITMAS", "count": 300, "records": 10, "ties": 7}
    infor.apply(objects=[batch], faults=small_pages | {"delay_ms": 100})
    configure(site, infor.ionapi, via)
    for count in (15, 25):
        kill_pull(site.erpipe, infor, call, count)
    infor.apply(faults=small_pages)
    site.erpipe("ion", "pull", *ACME)
    infor.apply(objects=[{"table": "MITMAS", "count": 2}])
    assert "landed 2 records" in site.erpipe("ion", "pull", *ACME).out
    landed = records_in(map(site.landing.get, site.landing.keys()))
    assert sorted(json.loads(line)["ITNO"] for line in landed) == sorted(
        json.loads(line)["ITNO"] for line in infor.records("MITMAS")
    )
    assert len(site.landing.versions()) == len(site.landing.keys())
    state = b"".join(map(site.lake.get, site.lake.keys("state/")))
    assert infor.secrets_in(state.decode()) == []


def test_the_catalog_gives_a_pulled_table_its_types_and_names(site, infor):
    properties = {
        "ITNO": {"type": "string", "title": "Item number"},
        "GRWE": {
            "type": "number",
            "title": "Gross weight",
            "multipleOf": 0.001,
            "maximum": 999.999,
        },
    }
    entry = {"schema": {"properties": properties}, "properties": {"IdentifierPaths": ["$.ITNO"]}}
    infor.apply(objects=[{"table": "MITMAS"}], catalog={"MITMAS": entry})
    configure(site, infor.ionapi)
    site.lake.put("config/defaults.toml", "[sources.m3]\nnames = 'english'")
    assert "catalog updated" in site.erpipe("ion", "catalog", *ACME).out
    assert "catalog unchanged" in site.erpipe("ion", "catalog", *ACME).out
    assert json.loads(site.lake.get("config/acme/catalog/MITMAS.json")) == entry
    site.erpipe("ion", "pull", *ACME)
    site.erpipe("run")
    rows = site.duck().query("SELECT item_number, gross_weight::TEXT FROM acme.m3.MITMAS")
    assert values(rows) == [("I-1", "0.120")]


def test_a_capped_pull_says_so_and_the_next_goes_on(site, infor):
    infor.apply(objects=[{"table": "MITMAS", "count": 120}])
    configure(site, infor.ionapi, max_calls=100)
    assert "cut short" in site.erpipe("ion", "pull", *ACME).out
    assert "cut short" in site.erpipe("ion", "pull", *ACME, "--max-calls", "10").out
    assert "cut short" not in site.erpipe("ion", "pull", *ACME).out
    assert records_in(map(site.landing.get, site.landing.keys())) == infor.records("MITMAS")


def test_a_comparison_lands_a_late_object_and_names_a_purged_one(site, infor):
    infor.apply(objects=[{"table": "MITMAS", "id": "gone"}, {"table": "MITMAS", "count": 200}])
    configure(site, infor.ionapi)
    site.erpipe("ion", "pull", *ACME)
    infor.apply(objects=[{"table": "MITMAS", "at": "2025-02-01T00:00:00Z"}], purge=["gone"])
    said = site.erpipe("ion", "pull", *ACME, "--compare-from", "2025-01-31T00:00:00Z", status=1)
    assert "landed 1 record" in said.err
    assert "acme/m3/MITMAS/20250301T000000000Z-gone.json" in said.err


def test_another_infor_tenant_takes_over_by_restart_and_reload(site, infor):
    def items(identifier, variation, *numbers):
        rows = ({"CONO": 100, "ITNO": number, "variationNumber": variation} for number in numbers)
        payload = "".join(json.dumps(row) + "\n" for row in rows)
        return [{"table": "MITMAS", "id": identifier, "payload": payload}]

    infor.apply(objects=items("test", 9, "BOTH", "TEST"))
    configure(site, infor.ionapi)
    site.erpipe("ion", "pull", *ACME)
    site.erpipe("run")
    infor.apply(tenant="ACME_PRD", purge=["test"], objects=items("live", 1, "BOTH", "LIVE"))
    site.set_secret("ionapi", infor.ionapi)
    for action in ("check", "catalog", "pull"):
        assert "is pulled from ACME_TST" in site.erpipe("ion", action, *ACME, status=2).err
    time.sleep(1)  # Landing counts whole seconds.
    said = site.erpipe("ion", "restart", *ACME, "--source", "m3")
    site.erpipe("ion", "pull", *ACME)
    site.erpipe("run")
    reload = said.out.splitlines()[-1].strip()
    for command in ("status", "reconcile"):
        assert reload in site.erpipe(command, status=1).err
    site.erpipe(*shlex.split(reload)[1:])
    site.erpipe("status")
    rows = site.duck().query("SELECT ITNO, variationNumber::INT FROM acme.m3.MITMAS ORDER BY 1")
    assert values(rows) == [("BOTH", 1), ("LIVE", 1)]


def test_query_prints_each_format_with_infors_spellings(site, infor, tmp_path):
    infor.apply(objects=[{"table": "MITMAS", "payload": ROWS}])
    configure(site, infor.ionapi)
    query = ("ion", "query", "SELECT * FROM MITMAS")
    cells = [["ITNO", "GRWE", "BIG"], ['A,"1"', "0.120", "12345678901234567890123"]]
    as_csv = site.erpipe(*query, *ACME, "--format", "csv").out
    assert list(csv.reader(io.StringIO(as_csv))) == [*cells, ["B", "", ""]]
    table = site.erpipe(*query, *ACME).out
    assert [line.split() for line in table.splitlines()] == [*cells, ["B", "NULL", "NULL"]]
    file = files.write(tmp_path, {"acme.ionapi": infor.ionapi}) / "acme.ionapi"
    assert site.erpipe(*query, "--ionapi", file, "--format", "json").out == ROWS


def test_a_failed_query_gives_infors_reason(site, infor):
    configure(site, infor.ionapi)
    said = site.erpipe("ion", "query", "SELECT * FROM NOTHING", *ACME, status=1)
    assert (said.out, "Invalid object name" in said.err) == ("", True)
