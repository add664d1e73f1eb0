"""A deployed environment, and what a test does to it."""

import json
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from emulators.aws import Aws
from emulators.terraform import FUNCTIONS, Terraform
from emulators.waiting import wait_until

# S3 dates a file to the second, and what lands after a wait must be the later file.
_QUIET_SECONDS = 1.0

_WAITING = ("ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible")
_DELAYED = ("ApproximateNumberOfMessagesDelayed",)
_LONGEST_DELAY_SECONDS = 900


class Deployment:
    """A `function` argument is one of FUNCTIONS."""

    def __init__(self, aws: Aws, environment: str, outputs: dict[str, Any]) -> None:
        self._aws = aws
        self._s3 = aws.client("s3")
        self._sqs = aws.client("sqs")
        self._environment = environment
        self.outputs = outputs
        self.landing: str = self.outputs["landing_bucket"]
        self.lake: str = self.outputs["lake_bucket"]
        self._functions: dict[str, dict[str, str]] = self.outputs["functions"]
        # Each role's policy on buckets and secrets, as Terraform wrote it.
        self.policies = {function: self._data_policy(function) for function in FUNCTIONS}
        self._drop_conditions_that_cannot_hold()

    def land(self, key: str, content: bytes) -> None:
        self._s3.put_object(Bucket=self.landing, Key=key, Body=content)

    @contextmanager
    def losing_event(self, function: str) -> Iterator[None]:
        """The event that the block causes for `function` never reaches it."""
        # No poll can take a delayed message. A disabled mapping may still have a poll open.
        with self._queue_setting(function, "DelaySeconds", _LONGEST_DELAY_SECONDS):
            try:
                yield
                self.wait_until_idle()
                held = self._count("queue_url", _DELAYED)
                if held != {function: 1}:
                    raise RuntimeError(f"expected one event for {function}, found {held}")
            finally:
                self._sqs.purge_queue(QueueUrl=self._functions[function]["queue_url"])

    def discard_unfinished(self) -> list[str]:
        """Removes every message, job and piece of work that is left, and names them."""
        left = []
        for queue in ("queue_url", "dead_letter_queue_url"):
            for function, count in self._count(queue).items():
                left.append(f"{count} in {self._functions[function][queue]}")
                self._sqs.purge_queue(QueueUrl=self._functions[function][queue])
        for key in self.lake_keys("work/") + self.lake_keys("jobs/"):
            left.append(key)
            self._s3.delete_object(Bucket=self.lake, Key=key)
        return left

    def lake_keys(self, prefix: str) -> list[str]:
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self.lake, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def configure(self, tenant: str, settings: str) -> None:
        """Replaces a tenant's settings, and ends the warm functions, which remember the old."""
        self._s3.put_object(Bucket=self.lake, Key=f"config/{tenant}/tenant.toml", Body=settings)
        functions = self._aws.client("lambda")
        names = [
            self._functions[function]["name"] for function in ("ionapi", "convert", "snowpipe")
        ]
        for name in names:
            functions.update_function_configuration(FunctionName=name, Handler="bootstrap")

        def state(name: str) -> object:
            return functions.get_function_configuration(FunctionName=name)["State"]

        wait_until(lambda: all(state(name) == "Active" for name in names), "the new functions")

    def set_secret(self, tenant: str, kind: str, value: str | bytes) -> None:
        """Fills the tenant's `snowflake` or `ionapi` secret."""
        name = f"erpipe/{self._environment}/{tenant}/{kind}"
        content = {"SecretString" if isinstance(value, str) else "SecretBinary": value}
        self._aws.client("secretsmanager").put_secret_value(SecretId=name, **content)

    def operator_keys(self) -> dict[str, str]:
        """The environment variables of a new user who has the operator's policy alone."""
        iam, user = self._aws.client("iam"), f"operator-{uuid.uuid4().hex}"
        iam.create_user(UserName=user)
        iam.attach_user_policy(UserName=user, PolicyArn=self.outputs["operator_policy_arn"])
        key = iam.create_access_key(UserName=user)["AccessKey"]
        return {
            "AWS_ACCESS_KEY_ID": key["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"],
        }

    def send(self, function: str, body: object) -> None:
        """Queues a message, such as {"action": "sweep"}."""
        queue = self._functions[function]["queue_url"]
        self._sqs.send_message(QueueUrl=queue, MessageBody=json.dumps(body))

    def invoke(self, function: str, event: object) -> Any:
        """Calls the function and returns its answer; raises RuntimeError if it fails."""
        name = self._functions[function]["name"]
        reply = self._aws.client("lambda").invoke(FunctionName=name, Payload=json.dumps(event))
        answer = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise RuntimeError(f"{function} failed: {answer}")
        return answer

    def repeat_events(self) -> int:
        """Sends again the event of each landed file and each job so far, and says how many."""
        sources = [("convert", self.landing, "")]
        sources += [(function, self.lake, f"jobs/{function}/") for function in FUNCTIONS]
        sent = 0
        for function, bucket, prefix in sources:
            pages = self._s3.get_paginator("list_object_versions")
            for page in pages.paginate(Bucket=bucket, Prefix=prefix):
                for version in page.get("Versions", []):
                    self.send(function, _created_event(bucket, version))
                    sent += 1
        return sent

    def fire_schedule(self, name: str) -> None:
        """Sends what the schedule `sweep` or `pull-<tenant>` would, to where it would."""
        rule = f"erpipe-{self._environment}-{name}"
        [target] = self._aws.client("events").list_targets_by_rule(Rule=rule)["Targets"]
        queue = self._sqs.get_queue_url(QueueName=target["Arn"].rsplit(":", 1)[1])["QueueUrl"]
        self._sqs.send_message(QueueUrl=queue, MessageBody=target["Input"])

    @contextmanager
    def retrying_after(self, function: str, seconds: int) -> Iterator[None]:
        """Meanwhile a failed message waits this long, whatever the function asks for.

        `seconds` is under a minute. The tenth failure is the last.
        """
        with self._queue_setting(function, "VisibilityTimeout", seconds):
            yield

    def waiting(self) -> dict[str, int]:
        """Messages queued, in work or due for a retry, for each function that has any."""
        return self._count("queue_url")

    def dead_letters(self) -> dict[str, int]:
        return self._count("dead_letter_queue_url")

    def wait_until_idle(self, seconds: float = 120) -> None:
        """Waits until no function has work. The TimeoutError holds the busy ones' last lines."""
        busy_at = time.monotonic()

        def quiet() -> bool:
            nonlocal busy_at
            if self._is_busy():
                busy_at = time.monotonic()
            return time.monotonic() - busy_at > _QUIET_SECONDS

        try:
            wait_until(quiet, "the queues to empty", seconds)
        except TimeoutError as error:
            for function, count in self.waiting().items():
                error.add_note("\n".join([f"{count} for {function}:", *self.logs(function)[-20:]]))
            raise

    def logs(self, function: str) -> list[str]:
        """Every line that the function wrote, embedded metrics too, and Lambda's own."""
        pages = self._aws.client("logs").get_paginator("filter_log_events")
        return [
            event["message"]
            for page in pages.paginate(logGroupName=self._functions[function]["log_group"])
            for event in page["events"]
        ]

    def records(self, function: str) -> list[dict[str, Any]]:
        """The function's own lines, each of which must be JSON."""
        platform = ("START RequestId", "END RequestId", "REPORT RequestId")
        return [json.loads(line) for line in self.logs(function) if not line.startswith(platform)]

    def metric(self, function: str, name: str) -> int:
        """The sum of an embedded metric so far."""
        totals = (one for one in self.records(function) if "_aws" in one and "Tenant" not in one)
        return sum(record.get(name, 0) for record in totals)

    def troubles(self, function: str, name: str) -> set[tuple[str, str]]:
        """The tenants and tables for which an embedded metric has been logged so far."""
        own = (one for one in self.records(function) if "Tenant" in one and name in one)
        return {(record["Tenant"], record["Table"]) for record in own}

    @contextmanager
    def _queue_setting(self, function: str, name: str, value: int) -> Iterator[None]:
        queue = self._functions[function]["queue_url"]
        usual = self._sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=[name])["Attributes"]
        self._sqs.set_queue_attributes(QueueUrl=queue, Attributes={name: str(value)})
        try:
            yield
        finally:
            self._sqs.set_queue_attributes(QueueUrl=queue, Attributes=usual)

    def _is_busy(self) -> bool:
        requests = self._aws.record()
        if self.waiting():
            return True
        # The queues are counted one by one, so a job may have moved to one already counted.
        return any(request.role for request in requests())

    def _count(self, queue: str, names: tuple[str, ...] = _WAITING) -> dict[str, int]:
        counts = {}
        for name, function in self._functions.items():
            reply = self._sqs.get_queue_attributes(QueueUrl=function[queue], AttributeNames=names)
            if count := sum(int(reply["Attributes"][attribute]) for attribute in names):
                counts[name] = count
        return counts

    def _data_policy(self, function: str) -> dict[str, Any]:
        role = self._functions[function]["role"]
        reply = self._aws.client("iam").get_role_policy(RoleName=role, PolicyName="data")
        return dict(reply["PolicyDocument"])

    def _drop_conditions_that_cannot_hold(self) -> None:
        """The emulator speaks plain HTTP and does not know the s3:if-none-match key.

        Left in, the TLS-only bucket policies would refuse every function, and ionapi could
        land nothing. Every action and resource of every role stays as Terraform wrote it.
        """
        for bucket in (self.landing, self.lake):
            self._s3.delete_bucket_policy(Bucket=bucket)
        policy = self._data_policy("ionapi")
        for statement in policy["Statement"]:
            if statement["Sid"] == "CreateInLanding":
                del statement["Condition"]
        self._aws.client("iam").put_role_policy(
            RoleName=self._functions["ionapi"]["role"],
            PolicyName="data",
            PolicyDocument=json.dumps(policy),
        )


@contextmanager
def deployed(
    aws: Aws, zip_dir: Path, config_dir: Path, environment: str = "dev", **variables: object
) -> Iterator[Deployment]:
    """Applies an environment, which takes over a minute. `variables` override its own."""
    variables |= {"zip_dir": zip_dir.resolve(), "config_dir": config_dir.resolve()}
    with tempfile.TemporaryDirectory(prefix="erpipe-infra-") as folder:
        outputs = Terraform(aws, Path(folder), environment, variables).apply()
        yield Deployment(aws, environment, outputs)


def _created_event(bucket: str, version: dict[str, Any]) -> dict[str, object]:
    created = {
        "key": quote_plus(version["Key"], safe="/"),
        "size": version["Size"],
        "eTag": version["ETag"].strip('"'),
        "versionId": version["VersionId"],
    }
    record = {
        "eventVersion": "2.1",
        "eventSource": "aws:s3",
        "eventName": "ObjectCreated:Put",
        "eventTime": version["LastModified"].isoformat().replace("+00:00", "Z"),
        "s3": {"bucket": {"name": bucket}, "object": created},
    }
    return {"Records": [record]}
