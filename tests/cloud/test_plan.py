"""What the Terraform would make of various settings. No timer or alarm runs here."""

import json
import re

import pytest

from cloud.support import files
from cloud.support.command import ROOT
from emulators.terraform import FUNCTIONS, Terraform

PULLS = "[sources.m3]\nionapi = { secret = 'erpipe/dev/{tenant}/ionapi', tables = ['MITMAS'] }\n"
LONGEST = "T" * 32
FLEET = ["ACME_PRD", LONGEST, *(f"client{number}" for number in range(28))]


def terraform(aws, folder, config=None, **variables):
    zips = files.write(folder / "zips", {f"{name}/bootstrap.zip": "" for name in FUNCTIONS})
    settings = files.write(folder / "config", config or {"defaults.toml": ""})
    usual = {"zip_dir": zips, "config_dir": settings, "schedules_enabled": True}
    return Terraform(aws, folder / "infra", "dev", usual | variables)


def of_type(plan, kind):
    return [values for address, values in plan.items() if re.search(rf"\b{kind}\.", address)]


def alarms_in(plan):
    alarms = of_type(plan, "aws_cloudwatch_metric_alarm")
    return {alarm["alarm_name"].split("-", 2)[2]: alarm for alarm in alarms}


def pulled_by(plan):
    inputs = [json.loads(one["input"]) for one in of_type(plan, "aws_cloudwatch_event_target")]
    return sorted(sent["tenant"] for sent in inputs if sent["action"] == "pull")


@pytest.fixture(scope="module")
def fleet(aws, tmp_path_factory):
    """Thirty tenants, and one that pulls with a secret that was made by hand."""
    config = {"ACME_PRD/tenant.toml": PULLS, "By Hand/tenant.toml": PULLS, "sap/tenant.toml": ""}
    folder = tmp_path_factory.mktemp("fleet")
    return terraform(aws, folder, config, tenants=FLEET, environment="longestname1").plan()


@pytest.fixture(scope="module")
def daily(aws, tmp_path_factory):
    """The longest periods, and no tenant but one with a folder."""
    config = {"defaults.toml": PULLS, "globex/tenant.toml": "", "catalog/MITMAS.json": "{}"}
    folder = tmp_path_factory.mktemp("daily")
    return terraform(aws, folder, config, tenants=[], pull_minutes=1440, sweep_minutes=1440).plan()


def test_secrets_are_named_in_lower_case(fleet):
    names = {secret["name"] for secret in of_type(fleet, "aws_secretsmanager_secret")}
    assert names == {
        f"erpipe/longestname1/{tenant.lower()}/{kind}"
        for tenant in FLEET
        for kind in ("ionapi", "snowflake")
    }


def test_a_secret_that_was_made_with_capitals_keeps_its_value(aws, tmp_path):
    secrets, name = aws.client("secretsmanager"), "erpipe/dev/EARLY/ionapi"
    arn = secrets.create_secret(Name=name, SecretString="precious")["ARN"]
    upgraded = terraform(aws, tmp_path, tenants=["EARLY"])
    upgraded.run("import", 'aws_secretsmanager_secret.tenant["EARLY/ionapi"]', arn)
    printed = upgraded.run("plan")
    assert "0 to destroy" in printed
    assert f"{name} has capitals" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"tenants": ["acme", "ACME"]}, "differ only in case"),
        ({"existing_landing_bucket": {"name": "drop", "prefix": "erp/*"}}, "Expected a prefix"),
    ],
)
def test_a_wrong_setting_is_refused(aws, tmp_path, variables, message):
    with pytest.raises(RuntimeError, match=message):
        terraform(aws, tmp_path, **variables).plan()


def test_each_tenant_has_a_pull_of_its_own_within_the_quotas(fleet):
    assert pulled_by(fleet) == sorted(["by hand", *map(str.lower, FLEET)])
    names = {rule["name"] for rule in of_type(fleet, "aws_cloudwatch_event_rule")}
    assert len(names) == 32
    assert all(re.fullmatch(r"[\w.-]{1,64}", name) for name in names)
    # A queue's policy holds 20 statements.
    senders = fleet['module.function["ionapi"].data.aws_iam_policy_document.senders']
    assert len(senders["statement"]) == 1


def test_ionapi_in_the_defaults_pulls_for_each_tenants_folder(daily):
    assert pulled_by(daily) == ["globex"]
    assert "ionapi-no-pulls" in alarms_in(daily)


def test_a_message_comes_alone_and_few_pulls_run_at_once(fleet):
    for function in FUNCTIONS:
        mapping = fleet[f'module.function["{function}"].aws_lambda_event_source_mapping.this']
        most = 10 if function == "ionapi" else 100
        assert mapping["batch_size"] == 1
        assert mapping["scaling_config"] == [{"maximum_concurrency": most}]


def test_the_sweep_of_erpipes_own_bucket_has_no_beginning(fleet):
    assert [name for name in fleet if "sweep_since" in name] == []


def test_old_versions_of_state_expire_and_none_of_landing(fleet):
    def expiring(module):
        rules = fleet[f"{module}.aws_s3_bucket_lifecycle_configuration.this"]["rule"]
        return {
            rule["filter"][0]["prefix"]: expiry["noncurrent_days"]
            for rule in rules
            for expiry in rule["noncurrent_version_expiration"]
        }

    assert expiring("module.lake")["state/"] == 30
    assert expiring("module.landing[0]") == {}


def test_buckets_block_customer_keys_as_s3_does_by_itself(fleet):
    buckets = of_type(fleet, "aws_s3_bucket_server_side_encryption_configuration")
    assert [one["rule"][0]["blocked_encryption_types"] for one in buckets] == [["SSE-C"]] * 2


def test_the_provider_comes_from_the_registry_of_whichever_program_runs():
    texts = [path.read_text() for path in (ROOT / "infra").rglob("versions.tf")]
    assert {re.search(r'source += "(.*)"', text)[1] for text in texts} == {"hashicorp/aws"}


@pytest.mark.parametrize(
    ("kind", "metric"), [("throttles", "Throttles"), ("loops", "RecursiveInvocationsDropped")]
)
def test_an_alarm_tells_when_lambda_refuses_to_run_a_function(fleet, kind, metric):
    for function in FUNCTIONS:
        alarm = alarms_in(fleet)[f"{function}-{kind}"]
        assert (alarm["namespace"], alarm["metric_name"]) == ("AWS/Lambda", metric)
        assert alarm["dimensions"] == {"FunctionName": f"erpipe-longestname1-{function}"}


@pytest.mark.parametrize(
    ("name", "metric", "minutes"),
    [("snowpipe-no-sweeps", "Sweeps", 180), ("ionapi-no-pulls", "Pulls", 45)],
)
def test_an_alarm_fires_if_nothing_runs(fleet, name, metric, minutes):
    alarm = alarms_in(fleet)[name]
    assert (alarm["metric_name"], alarm["treat_missing_data"]) == (metric, "breaching")
    assert (alarm["comparison_operator"], alarm["threshold"]) == ("LessThanThreshold", 1)
    assert alarm["period"] * alarm["datapoints_to_alarm"] == 60 * minutes


@pytest.mark.parametrize(
    ("config", "enabled", "expected"),
    [
        (PULLS, False, []),
        ("# ionapi = { tables = ['MITMAS'] }", True, ["snowpipe-no-sweeps"]),
    ],
    ids=["disabled", "no tenant pulls"],
)
def test_no_alarm_waits_for_what_is_not_meant_to_run(aws, tmp_path, config, enabled, expected):
    plan = terraform(aws, tmp_path, {"acme/tenant.toml": config}, schedules_enabled=enabled).plan()
    assert [name for name in alarms_in(plan) if "-no-" in name] == expected


def test_alarms_name_the_tenant_and_the_table(fleet):
    queries = {
        name: query["expression"]
        for name, alarm in alarms_in(fleet).items()
        for query in alarm["metric_query"]
    }
    metrics = {
        "table-failed-files": "FailedFiles",
        "table-pull-failures": "PullFailures",
        "table-retries": "Retries",
        "table-silent": "SilentTables",
        "table-unreconciled": "Unreconciled",
    }
    assert queries == {
        name: f'SELECT SUM("{metric}") FROM SCHEMA("erpipe", "Environment", "Function", "Tenant",'
        ' "Table") WHERE "Environment" = \'longestname1\' GROUP BY "Tenant", "Table"'
        " ORDER BY SUM() DESC"
        for name, metric in metrics.items()
    }


def test_daily_schedules_stay_within_what_an_alarm_can_look_back(daily):
    alarms = alarms_in(daily)
    assert "table-silent" in alarms
    for alarm in alarms.values():
        [query] = alarm["metric_query"] or [alarm]
        hours = query["period"] * alarm["evaluation_periods"] / 3600
        assert hours < (3 if alarm["metric_query"] else 7 * 24), alarm["alarm_name"]
