"""The command on s3:// URLs."""

import base64
import random

import pytest

from cloud.support import files
from cloud.support.command import SAMPLES, finish
from cloud.support.files import item, lines
from cloud.support.rows import LANDING_STAMPS, SAMPLE_TABLES, bag, values
from cloud.support.site import Bucket, Site

KEY = "acme/m3/MITMAS/items.json"
MIB = 1 << 20


def described(text):
    """With no variationNumber, landing order alone decides between these."""
    return lines({"CONO": 100, "ITNO": "A", "CHNO": 2, "ITDS": text})


def descriptions(site):
    """The current description, and all of them in landing order."""
    duck = site.duck()
    changes = duck.query("SELECT ITDS FROM acme.m3.MITMAS_CHANGES ORDER BY _landed_at, _file_id")
    [current] = duck.query("SELECT ITDS FROM acme.m3.MITMAS")
    return current["ITDS"], "".join(row["ITDS"] for row in changes)


def test_the_samples_give_the_rows_of_a_local_run_and_a_second_run_writes_nothing(
    aws, site, samples
):
    site.landing.put_folder(SAMPLES / "landing")
    site.lake.put_folder(SAMPLES / "config", "config/")
    landed = site.landing.versions()
    site.erpipe("run")
    duck = site.duck()
    for table in SAMPLE_TABLES:
        for select in (f"FROM {table}", f"FROM {table}_CHANGES"):
            assert bag(duck.query(select), LANDING_STAMPS) == bag(
                samples.query(select), LANDING_STAMPS
            )
    requests = aws.record()
    assert site.erpipe("run").out == "Nothing new.\n"
    assert {request.method for request in requests()} == {"GET"}
    assert site.landing.versions() == landed
    assert site.lake.keys("work/") == []
    assert len(site.lake.keys("exports/globex/crm/CLIENTS/")) > 1


@pytest.mark.parametrize("runs_between", [True, False], ids=["run after each", "one run"])
@pytest.mark.parametrize(
    ("versions", "loaded"), [("AB", "AB"), ("AA", "A"), ("ABA", "ABA"), ("AABBA", "ABA")]
)
def test_each_version_is_a_file_unless_it_repeats_the_last(site, versions, loaded, runs_between):
    for text in versions:
        site.landing.put(KEY, described(text))
        if runs_between:
            site.erpipe("run")
    site.erpipe("run")
    assert descriptions(site) == (loaded[-1], loaded)


def test_versions_of_one_second_keep_their_order(site):
    for text in "ABCDEFGHIJKL":
        site.landing.put(KEY, described(text))
    seconds = {
        version["LastModified"].replace(microsecond=0) for version in site.landing.versions()
    }
    assert len(seconds) < 12
    site.erpipe("run")
    assert descriptions(site) == ("L", "ABCDEFGHIJKL")


def test_a_version_behind_a_delete_marker_still_loads(site):
    site.landing.put(KEY, described("A"))
    site.landing.delete(KEY)
    site.erpipe("run")
    assert descriptions(site) == ("A", "A")


def test_an_unversioned_bucket_loads_each_overwrite_that_a_run_sees(aws, tmp_path):
    site = Site(aws, tmp_path, Bucket(aws, versioned=False), Bucket(aws, versioned=False))
    # So many that several fall into one second, which is all that S3 counts.
    for text in "AABCDEFGHI":
        site.landing.put(KEY, described(text))
        site.erpipe("run")
    assert site.erpipe("run").out == "Nothing new.\n"
    assert descriptions(site) == ("I", "ABCDEFGHI")


def test_turning_versioning_on_loads_nothing_twice(aws, tmp_path):
    site = Site(aws, tmp_path, Bucket(aws, versioned=False))
    site.landing.put(KEY, described("A"))
    site.erpipe("run")
    site.landing.enable_versioning()
    site.landing.put(KEY, described("B"))
    site.erpipe("run")
    assert descriptions(site) == ("B", "AB")


@pytest.mark.parametrize("slash", ["/", ""])
def test_a_prefix_is_a_folder_and_its_neighbours_are_left_alone(aws, tmp_path, slash):
    site = Site(aws, tmp_path, Bucket(aws, "erp/in/"), Bucket(aws, "erp/my lake/"))
    s3 = aws.client("s3")
    s3.put_object(Bucket=site.landing.name, Key=f"erp/in2/{KEY}", Body=described("X"))
    site.landing.put(KEY, described("A"))
    site.erpipe("run", site.landing.url[:-1] + slash, "--lake", site.lake.url[:-1] + slash)
    assert values(site.duck().query("SELECT ITDS, _file FROM acme.m3.MITMAS_CHANGES")) == [
        ("A", KEY)
    ]
    written = s3.list_objects_v2(Bucket=site.lake.name)["Contents"]
    assert all(entry["Key"].startswith("erp/my lake/") for entry in written)


def test_awkward_keys_and_partition_values_arrive_as_they_are(site):
    names = [
        "a b",
        "a+b",
        "a%20b",
        "a&b=<c>",
        "ä€😀",
        "a?b#c",
        'it\'s "x"',
        "x/y//z",
        "a\\b",
        " a ",
    ]
    site.configure("[sources.m3.tables.MITMAS]\npartition.by = ['ITNO']")
    for name in names:
        site.landing.put(f"acme/m3/MITMAS/{name}.json", lines(item(name)))
    for not_data in ("", "_SUCCESS", ".hidden.json", "half.json.tmp"):
        site.landing.put(f"acme/m3/MITMAS/{not_data}", b"")
    site.erpipe("run")
    rows = values(site.duck().query("SELECT ITNO, _file FROM acme.m3.MITMAS_CHANGES"))
    # Blanks at the end of an M3 key are padding. The file's name keeps them.
    assert sorted(rows) == sorted((name.rstrip(), f"acme/m3/MITMAS/{name}.json") for name in names)
    assert site.erpipe("run").out == "Nothing new.\n"


def test_a_large_object_is_read_in_ranges_and_written_in_parts(aws, site):
    noise = random.Random(1)
    texts = [base64.b64encode(noise.randbytes(3000)).decode() for _ in range(7000)]
    site.landing.put(KEY, lines(*(item(f"{n:05}", ITDS=text) for n, text in enumerate(texts))))
    requests = aws.record()
    site.erpipe("run")
    sent = requests()
    assert sum(request.key == KEY and request.status == 206 for request in sent) > 6
    assert sum(request.operation == "UploadPart" for request in sent) > 1
    [part] = site.lake.versions("ready/")
    assert part["Size"] > 16 * MIB
    assert "Uploads" not in aws.client("s3").list_multipart_uploads(Bucket=site.lake.name)
    rows = site.duck().query("SELECT ITDS FROM acme.m3.MITMAS ORDER BY ITNO")
    assert [row["ITDS"] for row in rows] == texts


def test_listings_of_more_than_one_page_are_read_to_the_end(site):
    for number in range(1000):
        site.landing.put(f"acme/m3/MITMAS/.{number}", b"")
    site.landing.put(KEY, described("A"))
    site.erpipe("run")
    assert descriptions(site) == ("A", "A")


def test_racing_runs_publish_each_row_once(site):
    for number in range(16):
        record = item(f"{number:02}", **{f"NEW{number % 4}": number / 4})
        site.landing.put(f"acme/m3/MITMAS/{number:02}.json", lines(record))
    for run in [site.erpipe.start("run") for _ in range(4)]:
        finish(run)
    rows = site.duck().query(
        "SELECT ITNO, COALESCE(NEW0, NEW1, NEW2, NEW3) FROM acme.m3.MITMAS_CHANGES ORDER BY 1"
    )
    assert values(rows) == [(f"{number:02}", number / 4) for number in range(16)]
    assert len(site.lake.versions("ready/")) == 16
    assert len(site.lake.versions("state/")) == len(site.lake.keys("state/"))
    assert site.lake.keys("work/") == []


def test_status_tells_loaded_failed_and_waiting_files_apart_and_reads_no_loaded_file(aws, site):
    for number in range(5):
        site.landing.put(f"acme/m3/MITMAS/{number}.json", lines(item(str(number))))
    site.landing.put("acme/m3/MITMAS/bad.json", lines(item("X")) + b'{"CONO": 100, oops\n')
    site.erpipe("run", status=1)
    site.landing.put("acme/m3/MITMAS/new.json", lines(item("N")))
    requests = aws.record()
    status = site.erpipe("status", "--json", status=1).json
    assert [(table["files"], table["rows"]) for table in status["tables"]] == [(5, 5)]
    assert [(file["state"], file["key"]) for file in status["files"]] == [
        ("failed", "acme/m3/MITMAS/bad.json"),
        ("waiting", "acme/m3/MITMAS/new.json"),
    ]
    assert "line 2" in status["files"][0]["reason"]
    assert sum(request.operation == "GetObject" for request in requests()) < 5


def test_a_failure_ends_by_new_settings_or_a_dismissal(site):
    site.configure("[sources.m3.tables.MITMAS]\ntypes = { RGDT = 'date' }")
    site.landing.put("acme/m3/MITMAS/odd.json", lines(item("ODD", RGDT=20261399)))
    site.landing.put("acme/m3/MITMAS/junk.json", b"{junk")
    site.erpipe("run", status=1)
    assert site.lake.keys("ready/") == []
    site.erpipe("replay", "--dismiss", "acme/m3/MITMAS/junk.json", "--reason", "a test upload")
    site.configure("[sources.m3.tables.MITMAS]\ntypes = { RGDT = 'date' }\nbad_values = 'rescue'")
    site.erpipe("replay")
    assert site.erpipe("status", "--json").json["files"] == []
    assert values(site.duck().query("SELECT ITNO FROM acme.m3.MITMAS ORDER BY 1")) == [("ODD",)]


@pytest.mark.parametrize("command", ["run", "replay"])
def test_a_corrected_upload_clears_its_failure(site, command):
    site.landing.put(KEY, b'{"CONO": 1')
    site.erpipe("run", status=1)
    site.landing.put(KEY, described("A"))
    site.erpipe(command)
    assert site.erpipe("status", "--json").json["files"] == []
    assert descriptions(site) == ("A", "A")


def test_reconcile_finds_a_deleted_part_and_a_rebuild_replays_every_version(site):
    for text in "ABA":
        site.landing.put(KEY, described(text))
    site.erpipe("run")
    site.erpipe("reconcile")
    site.lake.delete(site.lake.keys("ready/")[0])
    audits = site.erpipe("reconcile", "--json", status=1).json["loaded"]
    assert sorted((audit["landed"], audit["published"]) for audit in audits) == [
        (1, 0),
        (1, 1),
        (1, 1),
    ]
    before = site.lake.versions()
    site.erpipe("rebuild", "--table", "MITMAS", "--dry-run")
    assert site.lake.versions() == before
    site.erpipe("rebuild", "--table", "MITMAS")
    site.erpipe("reconcile")
    assert descriptions(site) == ("A", "ABA")


def test_a_rebuild_does_not_switch_when_a_loaded_version_is_gone(aws, tmp_path):
    site = Site(aws, tmp_path, Bucket(aws, versioned=False))
    for text in "AB":
        site.landing.put(KEY, described(text))
        site.erpipe("run")
    assert "gone from landing" in site.erpipe("rebuild", "--table", "MITMAS", status=1).err
    assert descriptions(site) == ("B", "AB")
    site.erpipe("rebuild", "--table", "MITMAS", "--allow-missing")
    assert descriptions(site) == ("B", "B")


def test_a_folder_can_feed_a_lake_in_s3(site, tmp_path):
    site.erpipe("run", files.write(tmp_path / "landing", {KEY: described("A")}))
    assert descriptions(site) == ("A", "A")


def test_a_missing_bucket_is_named(site):
    process = site.erpipe.start("run", "s3://no-such-landing")
    _, said = process.communicate()
    assert process.returncode != 0
    assert "no-such-landing" in said
    assert "NoSuchBucket" in said


def test_a_folder_whose_marker_was_deleted_before_it_counted_is_not_whole(site):
    site.lake.put("config/defaults.toml", "[sources.plain]\nload = 'snapshot-folder'")
    site.landing.put("acme/plain/T/monday/1.json", '{"A":1}')
    site.landing.put("acme/plain/T/monday/_SUCCESS", "")
    site.landing.delete("acme/plain/T/monday/_SUCCESS")
    site.erpipe("run")
    assert "has no _SUCCESS" in site.erpipe("status").out
