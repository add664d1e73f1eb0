"""AWS on a loopback port, played by ministack."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config

from emulators.traffic import Request, read_requests
from emulators.waiting import wait_until

REGION = "eu-west-1"
_DUMMY_KEY = "test"


def environment_for(endpoint: str) -> dict[str, str]:
    """This process's environment with dummy keys, and with `endpoint` as all of AWS."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "ERPIPE_", "TF_")) and not name.lower().endswith("_proxy")
    }
    return inherited | {
        "AWS_ACCESS_KEY_ID": _DUMMY_KEY,
        "AWS_SECRET_ACCESS_KEY": _DUMMY_KEY,
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


class Aws:
    """A running emulator."""

    def __init__(self, port: int, folder: Path) -> None:
        self.endpoint = f"http://127.0.0.1:{port}"
        self.log = folder / "ministack.log"
        self.request_log = folder / "requests.jsonl"
        self.delay_log = folder / "delays.txt"
        self.delay_log.touch()
        self._clients: dict[str, Any] = {}

    @property
    def environment(self) -> dict[str, str]:
        """A whole environment for a child process, in which only the emulator is AWS."""
        return environment_for(self.endpoint)

    def client(self, service: str) -> Any:
        """A boto3 client. Its keys are given, so it looks for no others."""
        if service not in self._clients:
            session = boto3.Session(_DUMMY_KEY, _DUMMY_KEY, region_name=REGION)
            config = Config(s3={"addressing_style": "path"}, proxies={})
            client = session.client(service, endpoint_url=self.endpoint, config=config)
            self._clients[service] = client
        return self._clients[service]

    def retry_delays(self, queue: str) -> list[int]:
        """The seconds of each ChangeMessageVisibility so far on the queue of this name."""
        changes = map(str.split, self.delay_log.read_text().splitlines())
        return [int(seconds) for name, seconds in changes if name == queue]

    def record(self) -> Callable[[], list[Request]]:
        """Returns a function that gives the requests answered since this call."""
        offset = self.request_log.stat().st_size
        return lambda: read_requests(self.request_log, offset)


@contextmanager
def running_aws(*, enforce_iam: bool = True) -> Iterator[Aws]:
    """Starts an empty AWS, and stops it with every function that it started.

    With `enforce_iam`, a function runs under its role and is refused what that does not allow.
    """
    port = _free_port()
    with tempfile.TemporaryDirectory(prefix="erpipe-aws-") as folder:
        aws = Aws(port, Path(folder))
        settings = {
            "AUTH": str(enforce_iam).lower(),
            "BIND_HOST": "127.0.0.1",
            "DELAY_LOG": str(aws.delay_log),
            "GATEWAY_PORT": str(port),
            "MINISTACK_HOST": "127.0.0.1",
            "MINISTACK_REGION": REGION,
            # Otherwise the quota follows this machine's memory.
            "LAMBDA_ACCOUNT_CONCURRENCY": "1000",
            "LAMBDA_EXECUTOR": "local",
            "REQUEST_LOG": str(aws.request_log),
            "TMPDIR": folder,
            # These two would listen on fixed ports of their own.
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
        }
        with aws.log.open("wb") as log:
            server = subprocess.Popen(
                [sys.executable, "-I", Path(__file__).with_name("gateway.py")],
                env=aws.environment | settings,
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            wait_until(lambda: server.poll() is not None or _listens(port), "ministack to start")
            if server.poll() is not None:
                raise RuntimeError(f"ministack did not start:\n{aws.log.read_text()}")
            yield aws
        finally:
            # The functions are in the server's process group.
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
