"""What each role may do. That it may do all it needs is checked after every deployed test."""

import pytest

from cloud.support import files
from cloud.support.files import item, lines
from cloud.support.policies import grants_in, policies_of
from emulators.terraform import FUNCTIONS

READS = {"s3:GetObject", "s3:GetObjectVersion", "s3:ListBucket", "s3:ListBucketVersions"}


def grants_of(cloud, function):
    role = cloud.deployment.outputs["functions"][function]["role"]
    policies = policies_of(cloud.aws, role) | {"data": cloud.deployment.policies[function]}
    return grants_in(policies.values())


def reach(cloud, role_arn):
    """Each action of a role, with the one resource and prefix to which it applies."""
    grants = grants_in(policies_of(cloud.aws, role_arn.rsplit("/", 1)[1]).values())
    return sorted(
        (grant.action, grant.resource.removeprefix("arn:aws:s3:::"), grant.condition)
        for grant in grants
    )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_has_no_wildcard_and_cannot_change_a_landed_file(cloud, function):
    grants, landing = grants_of(cloud, function), f"arn:aws:s3:::{cloud.deployment.landing}"
    assert grants
    assert [g for g in grants if "*" in g.action or g.resource in ("*", "arn:aws:s3:::*")] == []
    assert "s3:DeleteObjectVersion" not in {grant.action for grant in grants}
    writes = [
        (grant.action, grant.condition)
        for grant in grants
        if grant.resource.startswith(landing) and grant.action not in READS
    ]
    only_creates = [("s3:PutObject", {"Null": {"s3:if-none-match": "false"}})]
    assert writes == (only_creates if function == "ionapi" else [])


def test_each_kind_of_secret_has_one_reader(cloud):
    readers = {
        (function, grant.resource.rsplit("/", 1)[1])
        for function in FUNCTIONS
        for grant in grants_of(cloud, function)
        if grant.action.startswith("secretsmanager:")
    }
    assert readers == {("ionapi", "ionapi-??????"), ("snowpipe", "snowflake-??????")}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_knows_its_queue_and_may_delay_messages_there_alone(cloud, function):
    own = cloud.deployment.outputs["functions"][function]
    settings = cloud.aws.client("lambda").get_function_configuration(FunctionName=own["name"])
    assert settings["Environment"]["Variables"]["ERPIPE_QUEUE"] == own["queue_url"]
    delays = [g for g in grants_of(cloud, function) if g.action == "sqs:ChangeMessageVisibility"]
    assert [grant.resource.rsplit(":", 1)[1] for grant in delays] == [own["name"]]


def test_snowpipe_may_hand_a_tenants_sweep_to_itself(cloud):
    puts = {g.resource for g in grants_of(cloud, "snowpipe") if g.action == "s3:PutObject"}
    assert f"arn:aws:s3:::{cloud.deployment.lake}/jobs/snowpipe/*" in puts


def test_snowflake_reads_only_ready(cloud):
    lake = cloud.deployment.lake
    assert reach(cloud, cloud.deployment.outputs["snowflake"]["role_arn"]) == [
        ("s3:GetBucketLocation", lake, None),
        ("s3:GetObject", f"{lake}/ready/*", None),
        ("s3:GetObjectVersion", f"{lake}/ready/*", None),
        ("s3:ListBucket", lake, {"StringLike": {"s3:prefix": "ready/*"}}),
    ]


def test_ion_writes_only_to_its_tenants_prefix(cloud):
    landing = cloud.deployment.landing
    assert reach(cloud, cloud.deployment.outputs["ion_role_arns"]["acme"]) == [
        ("s3:AbortMultipartUpload", f"{landing}/acme/*", None),
        ("s3:GetBucketLocation", landing, None),
        ("s3:ListBucket", landing, {"StringLike": {"s3:prefix": "acme/*"}}),
        ("s3:PutObject", f"{landing}/acme/*", None),
    ]


@pytest.mark.refused
def test_the_operators_policy_is_enforced(cloud, tmp_path):
    """The other tests run the command under it. That none is refused proves something only so."""
    landing = files.write(tmp_path, {"acme/m3/MITMAS/1.json": lines(item("A"))})
    elsewhere = f"s3://{cloud.deployment.lake}/elsewhere"
    assert "AccessDenied" in cloud.erpipe("run", landing, "--lake", elsewhere, status=1).err
