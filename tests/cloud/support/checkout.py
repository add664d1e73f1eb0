"""A copy of infra/ whose `deploy` script runs against the emulator, and skips only the build."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cloud.support.command import ROOT, Output
from emulators.aws import REGION, Aws
from emulators.terraform import ARCHITECTURE, TOFU, copy_infra

_TOOLS = ROOT / ".tools" / "venv" / "bin"

# `cargo lambda`, which tells its real version and "builds" by copying.
_CARGO = """
[ "$2" = build ] || exec cargo-lambda "$@"
echo "$*" > "$BUILD_LOG"
while [ "$1" != --lambda-dir ]; do shift; done
mkdir -p "$2" && cp -R "$BUILT_ZIPS"/. "$2"
"""


class Checkout:
    """Its environment `dev` has `settings`, and a build gives the zips in `zips`."""

    def __init__(self, aws: Aws, folder: Path, zips: Path, **settings: object) -> None:
        self.folder = folder
        self.config = folder / "infra" / "envs" / "dev" / "config"
        self.build_log = folder / "build.log"
        self.environment = aws.environment | copy_infra(folder / "infra")
        self.environment |= {
            "PATH": os.pathsep.join([str(folder / "bin"), str(_TOOLS), os.environ["PATH"]]),
            "ERPIPE_TERRAFORM": str(TOFU),
            "BUILT_ZIPS": str(zips),
            "BUILD_LOG": str(self.build_log),
        }
        # The state's backend has endpoints of its own.
        for service in ("DYNAMODB", "IAM", "S3", "STS"):
            self.environment[f"AWS_ENDPOINT_URL_{service}"] = aws.endpoint
        self.stand_in("cargo", _CARGO)
        own = {"region": REGION, "architecture": ARCHITECTURE, "schedules_enabled": False}
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in (own | settings).items()]
        (self.config.parent / "terraform.tfvars").write_text("".join(lines))

    def stand_in(self, program: str, script: str) -> None:
        """Puts a shell script first on the PATH."""
        path = self.folder / "bin" / program
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def deploy(self, *arguments: str, status: int = 0) -> Output:
        """Runs `infra/deploy dev`, which must exit with `status`."""
        done = subprocess.run(
            ["infra/deploy", "dev", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, f"{done.returncode}\n{done.stdout[-2000:]}{done.stderr}"
        return Output(done.stdout, done.stderr)

    def outputs(self) -> dict[str, Any]:
        printed: Mapping[str, Any] = self.deploy("output", "-json").json
        return {name: output["value"] for name, output in printed.items()}
