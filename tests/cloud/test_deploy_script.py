"""What `infra/deploy` checks and arranges before it applies anything."""

import json
import shutil

import boto3
import pytest

from cloud.support.checkout import Checkout
from emulators.aws import REGION, running_aws

STATE_BUCKET = f"erpipe-state-000000000000-{REGION}"


@pytest.fixture(scope="module")
def account():
    with running_aws() as running:
        yield running


def dry_checkout(aws, folder):
    """One whose OpenTofu only prints its arguments."""
    (zips := folder / "zips").mkdir()
    checkout = Checkout(aws, folder, zips)
    checkout.stand_in("tofu", 'echo "tofu $*"')
    checkout.environment["ERPIPE_TERRAFORM"] = "tofu"
    return checkout


@pytest.mark.parametrize(
    ("version", "status"), [("0.21.3", 2), ("1.9.1", 2), ("1.9.2", 0), ("1.10.0", 0), ("2.0.0", 0)]
)
def test_a_cargo_lambda_before_1_9_2_builds_nothing(account, tmp_path, version, status):
    checkout = dry_checkout(account, tmp_path)
    printed = f"cargo-lambda {version} (67129fc 2026-08-21Z)"
    checkout.stand_in("cargo", f'[ "$2" = build ] && touch "$BUILD_LOG" || echo "{printed}"')
    answer = checkout.deploy("plan", status=status)
    assert checkout.build_log.exists() == (status == 0)
    assert (f"1.9.2 or later, found {version}" in answer.err) == (status == 2)


def test_another_accounts_bucket_gets_the_state_only_if_it_is_named(tmp_path):
    with running_aws() as aws:
        # The emulator takes a key of twelve digits as that account's.
        session = boto3.Session("111111111111", "test", region_name=REGION)
        other = session.client("s3", endpoint_url=aws.endpoint, config=aws.client("s3").meta.config)
        where = {"LocationConstraint": REGION}
        other.create_bucket(Bucket=STATE_BUCKET, CreateBucketConfiguration=where)
        welcome = {
            "Effect": "Allow",
            "Principal": {"AWS": "arn:aws:iam::000000000000:root"},
            "Action": "s3:*",
            "Resource": [f"arn:aws:s3:::{STATE_BUCKET}", f"arn:aws:s3:::{STATE_BUCKET}/*"],
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [welcome]})
        other.put_bucket_policy(Bucket=STATE_BUCKET, Policy=policy)
        checkout = dry_checkout(aws, tmp_path)
        refusal = checkout.deploy("plan", status=2)
        assert "ERPIPE_STATE_BUCKET" in refusal.err
        assert refusal.out == ""
        checkout.environment["ERPIPE_STATE_BUCKET"] = STATE_BUCKET
        assert " plan " in checkout.deploy("plan").out


def test_opentofu_gets_the_credentials_of_aws_login_from_the_cli(account, tmp_path):
    checkout = Checkout(account, tmp_path, tmp_path / "no-zips")
    # The stand-in for the CLI alone can turn the session into keys. Any other client that reads
    # this profile finds other keys, of an account that has no state.
    profile = (
        "[profile admin]\nlogin_session = arn:aws:iam::000000000000:user/admin\n"
        "aws_access_key_id = 222222222222\naws_secret_access_key = test\n"
    )
    (config := tmp_path / "aws config").write_text(profile)
    keys = json.dumps({"Version": 1, "AccessKeyId": "test", "SecretAccessKey": "test"})
    cli = shutil.which("aws", path=checkout.environment["PATH"])
    checkout.stand_in(
        "aws",
        f"""
        if [ "$2" = export-credentials ]; then
          '{cli}' configure get login_session > /dev/null && echo '{keys}'
        else
          AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test exec '{cli}' "$@"
        fi
        """,
    )
    del checkout.environment["AWS_ACCESS_KEY_ID"], checkout.environment["AWS_SECRET_ACCESS_KEY"]
    checkout.environment |= {"AWS_CONFIG_FILE": str(config), "AWS_PROFILE": "admin"}
    assert checkout.outputs() == {}
    assert config.read_text() == profile
