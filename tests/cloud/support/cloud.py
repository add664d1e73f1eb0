"""The dev environment with its Snowflake account, which the tests of the functions share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cloud.support import files
from cloud.support.command import BINARIES, SAMPLES, Erpipe
from cloud.support.rows import values
from cloud.support.site import ACCOUNT, key_secret
from emulators.aws import Aws, running_aws
from emulators.deployment import Deployment, deployed
from emulators.snowflake import KeyPair, Snowflake, running_snowflake
from emulators.snowflake.stages import IAM_USER_ARN
from emulators.terraform import zip_binaries
from emulators.waiting import wait_until

# Each test has a tenant of its own, so that none depends on another.
SETTINGS = {
    "broken": "[sources.m3.tables.MITMAS]\nkee = ['ITNO']\n",
    "counted": """
        [sources.m3.tables]
        RENAMED = { key = ["ITNO"], rename = { ITDS = "note" } }
        BOTH = { key = ["ITNO"], rename = { ITDS = "note" }, partition.by = ["CONO"] }
    """,
    "large": """
        [sources.m3.tables]
        MITMAS = { rename = { ITDS = "note" } }
        MITFAC = { rename = { ITDS = "note" }, partition.by = ["CONO"] }
    """,
    "folders": "[sources.plain.tables.STOCK]\nload = 'snapshot-folder'\nkey = ['id']\n",
    "silent": "[sources.m3.tables.MITMAS]\nmax_silence = '1 hour'\n",
}
PLAIN = "awkward bad dead drift healthy lost mended outage patient pulled rebuilt skipped stalled"
TENANTS = ("acme", "globex", *SETTINGS, *PLAIN.split())


@dataclass(frozen=True)
class Cloud:
    aws: Aws
    deployment: Deployment
    snowflake: Snowflake
    erpipe: Erpipe

    def settle(self) -> None:
        """Waits until the functions have nothing to do, and the pipes have loaded the result."""
        self.deployment.wait_until_idle()
        self.snowflake.load_pending()

    def select(self, sql: str) -> list[tuple[object, ...]]:
        return values(self.snowflake.query(sql))

    def items(self, tenant: str) -> list[object]:
        """The item of each row in the raw table, so a row that loaded twice shows twice."""
        return [
            row[0] for row in self.select(f"SELECT ITNO FROM {tenant}.M3.MITMAS_RAW_G1 ORDER BY 1")
        ]

    def await_log(self, function: str, *words: str) -> None:
        def is_logged() -> bool:
            return any(all(w in line for w in words) for line in self.deployment.logs(function))

        wait_until(is_logged, f"{function} to log {words}")


@contextmanager
def running_cloud(scratch: Path, keys: KeyPair) -> Iterator[Cloud]:
    with running_aws() as aws, running_snowflake(aws, keys.public_key, ACCOUNT) as snowflake:
        config = Path(shutil.copytree(SAMPLES / "config", scratch / "config"))
        own = dict.fromkeys(PLAIN.split(), "# The defaults.\n") | SETTINGS
        files.write(config, {f"{tenant}/tenant.toml": text for tenant, text in own.items()})
        with (config / "defaults.toml").open("a") as defaults:
            defaults.write(f'[snowflake]\naccount = "{ACCOUNT}"\nurl = "{snowflake.url}"\n')
        ion = {"principal_arn": "arn:aws:iam::123456789012:root", "external_id": "ion-of-acme-0001"}
        with deployed(
            aws,
            zip_binaries(BINARIES, scratch / "zips"),
            config,
            tenants=TENANTS,
            ion_writers={"acme": ion},
            snowflake_iam_user_arns=[IAM_USER_ARN],
        ) as deployment:
            places = (f"s3://{deployment.landing}", f"s3://{deployment.lake}")
            erpipe = Erpipe(aws.environment | deployment.operator_keys()).at(*places)
            for tenant in TENANTS:
                deployment.set_secret(tenant, "snowflake", key_secret(keys))
                snowflake.run_script(f"CREATE DATABASE {tenant}")
            snowflake.run_script(erpipe("snowflake", "setup", "--tenant", "acme").out)
            yield Cloud(aws, deployment, snowflake, erpipe)
