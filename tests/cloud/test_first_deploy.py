"""`infra/deploy` itself, for a tenant with capitals in a folder of a bucket that others use too."""

import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from cloud.support import files
from cloud.support.checkout import Checkout
from cloud.support.cloud import Cloud
from cloud.support.command import BINARIES, Erpipe
from cloud.support.files import item, lines
from cloud.support.policies import grants_in, policies_of
from cloud.support.site import ACCOUNT, Bucket, key_secret
from emulators.aws import running_aws
from emulators.deployment import Deployment
from emulators.snowflake import running_snowflake
from emulators.snowflake.stages import IAM_USER_ARN
from emulators.terraform import FUNCTIONS, planned, zip_binaries

FOREIGN = ("payroll/2026/salaries.csv", "erp-old/ACME_PRD/m3/MITMAS/1.json", "readme.txt")
PULLED = "[sources.m3]\nionapi = { secret = 'erpipe/dev/{tenant}/ionapi', tables = ['MITBAL'] }\n"
ION = {"principal_arn": "arn:aws:iam::123456789012:root", "external_id": "ion-of-acme-0001"}


def used_bucket(aws):
    bucket = Bucket(aws)
    for key in (*FOREIGN, "erp/ACME_PRD/m3/OLD/1.json"):
        bucket.put(key, lines(item("OLD")))
    aws.client("s3").put_bucket_notification_configuration(
        Bucket=bucket.name, NotificationConfiguration={"EventBridgeConfiguration": {}}
    )
    # S3 dates a file to the second, and these must be older than the deployment.
    time.sleep(1)
    return bucket


@pytest.fixture(scope="module")
def first(tmp_path_factory, keys):
    """The steps of docs/deploy.md, in an account of their own."""
    scratch = tmp_path_factory.mktemp("first")
    with running_aws() as aws, running_snowflake(aws, keys.public_key, ACCOUNT) as snowflake:
        bucket = used_bucket(aws)
        checkout = Checkout(
            aws,
            scratch / "checkout",
            zip_binaries(BINARIES, scratch / "zips"),
            tenants=["ACME_PRD"],
            existing_landing_bucket={"name": bucket.name, "prefix": "erp"},
            ion_writers={"ACME_PRD": ION},
            snowflake_iam_user_arns=[IAM_USER_ARN],
            max_concurrency=300,
        )
        warehouse = f"[snowflake]\naccount = '{ACCOUNT}'\nurl = '{snowflake.url}'\n"
        files.write(checkout.config, {"ACME_PRD/tenant.toml": warehouse + PULLED})
        began = datetime.now(UTC).replace(microsecond=0)
        printed = checkout.deploy("-auto-approve", "-parallelism=100")
        deployment = Deployment(aws, "dev", checkout.outputs())
        deployment.set_secret("acme_prd", "snowflake", key_secret(keys))
        places = (deployment.outputs["landing_url"], f"s3://{deployment.lake}")
        erpipe = Erpipe(aws.environment | deployment.operator_keys()).at(*places)
        snowflake.run_script(erpipe("snowflake", "setup", "--tenant", "ACME_PRD").out)
        cloud = Cloud(aws, deployment, snowflake, erpipe)
        yield SimpleNamespace(
            cloud=cloud, checkout=checkout, bucket=bucket, began=began, printed=printed
        )


def variables_of(first, function):
    functions = first.cloud.aws.client("lambda")
    settings = functions.get_function_configuration(FunctionName=f"erpipe-dev-{function}")
    return settings["Environment"]["Variables"]


def test_it_builds_keeps_its_state_and_warns_of_a_small_quota(first):
    assert "lambda build --release --locked" in first.checkout.build_log.read_text()
    s3, state = first.cloud.aws.client("s3"), "erpipe-state-000000000000-eu-west-1"
    assert s3.head_object(Bucket=state, Key="erpipe/dev.tfstate")["VersionId"] != "null"
    assert "may run 1210 functions at once, and the account allows 1000" in first.printed.err


def test_a_file_under_the_prefix_loads_and_no_foreign_one_is_touched(first):
    cloud, requests = first.cloud, first.cloud.aws.record()
    cloud.settle()
    before = cloud.deployment.logs("convert")
    for key in FOREIGN:
        first.bucket.put(key, lines(item("FOREIGN")))
    cloud.settle()
    assert cloud.deployment.logs("convert") == before
    first.bucket.put("erp/ACME_PRD/m3/MITMAS/1.json", lines(item("A")))
    cloud.settle()
    cloud.deployment.invoke("snowpipe", {"action": "sweep-now"})
    cloud.settle()
    rows = cloud.select("SELECT ITNO, _FILE FROM ACME_PRD.M3.MITMAS")
    assert rows == [("A", "ACME_PRD/m3/MITMAS/1.json")]
    assert cloud.deployment.metric("convert", "FailedFiles") == 0
    assert "MITMAS" in cloud.erpipe("status", "--tenant", "ACME_PRD").out
    assert [sent for sent in requests() if sent.status == 403] == []


def test_the_sweep_leaves_files_from_before_the_deployment_alone(first):
    first.cloud.deployment.invoke("snowpipe", {"action": "sweep-now"})
    first.cloud.settle()
    assert first.cloud.deployment.lake_keys("ready/acme_prd/m3/OLD/") == []


def test_the_tenants_schedule_pulls_with_its_secret_into_the_prefix(first, infor):
    infor.apply(objects=[{"table": "MITBAL", "payload": lines(item("P")).decode()}])
    first.cloud.deployment.set_secret("acme_prd", "ionapi", infor.ionapi)
    first.cloud.deployment.fire_schedule("pull-acme_prd")
    first.cloud.settle()
    assert len(first.bucket.keys("erp/acme_prd/m3/MITBAL/")) == 1
    assert first.cloud.select("SELECT ITNO FROM ACME_PRD.M3.MITBAL_CHANGES") == [("P",)]


def test_no_role_reaches_beyond_the_prefix(first):
    deployment, arn = first.cloud.deployment, f"arn:aws:s3:::{first.bucket.name}"
    ion = policies_of(first.cloud.aws, "erpipe-dev-ion-ACME_PRD")
    for policies, folder in ((deployment.policies, "erp/*"), (ion, "erp/ACME_PRD/*")):
        reach = {
            grant.condition["StringLike"]["s3:prefix"]
            if grant.resource == arn
            else grant.resource.removeprefix(f"{arn}/")
            for grant in grants_in(policies.values())
            if grant.resource.startswith(arn) and grant.action != "s3:GetBucketLocation"
        }
        assert reach == {folder}
    whole = f"s3://{first.bucket.name}"
    assert "AccessDenied" in first.cloud.erpipe("status", "--landing", whole, status=1).err


def test_the_sweep_begins_at_the_first_deployment_also_after_a_second(first):
    name = "ERPIPE_SWEEP_SINCE"
    assert [one for one in FUNCTIONS if name in variables_of(first, one)] == ["snowpipe"]
    since = variables_of(first, "snowpipe")[name]
    assert first.began <= datetime.fromisoformat(since) < datetime.now(UTC)
    first.checkout.deploy("plan", "-out=second.plan")
    second = planned(first.checkout.deploy("show", "-json", "second.plan").out)
    [environment] = second['module.function["snowpipe"].aws_lambda_function.this']["environment"]
    assert environment["variables"][name] == since
