"""Applies infra/ to the emulator with OpenTofu, from a copy that takes all the state."""

import json
import platform
import shutil
import subprocess
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emulators.aws import REGION, Aws

FUNCTIONS = ("ionapi", "convert", "translate", "partition", "snowpipe")

# The emulator runs the functions on this machine.
ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "x86_64"

_ROOT = Path(__file__).resolve().parents[2]
_TOOLS = _ROOT / ".tools" / "conda"
TOFU = _TOOLS / "bin" / "tofu"

_PROVIDER_OVERRIDE = {"provider": {"aws": {"s3_use_path_style": True, "max_retries": 2}}}
_LOCAL_STATE: dict[str, object] = {"terraform": {"backend": {"local": {}}}}


def zip_binaries(binaries: Path, zip_dir: Path) -> Path:
    """Packs the five built binaries, as in target/debug, the way that cargo lambda does."""
    for function in FUNCTIONS:
        (zip_dir / function).mkdir(parents=True, exist_ok=True)
        path = zip_dir / function / "bootstrap.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(binaries / function, "bootstrap")
    return zip_dir


def planned(shown: str) -> dict[str, dict[str, Any]]:
    """By address, the known attributes of each resource in a plan that `show -json` printed."""
    changes = json.loads(shown)["resource_changes"]
    return {one["address"]: one["change"]["after"] for one in changes if one["change"]["after"]}


def copy_infra(folder: Path) -> dict[str, str]:
    """Copies infra/ for the emulator. With the variables returned, OpenTofu asks no registry."""
    local_files = shutil.ignore_patterns(".terraform*", "*.tfstate*")
    shutil.copytree(_ROOT / "infra", folder, ignore=local_files, dirs_exist_ok=True)
    (folder / "emulator_override.tf.json").write_text(json.dumps(_PROVIDER_OVERRIDE))
    # conda-forge files the provider under Terraform's registry, and OpenTofu looks under its own.
    [build] = (_TOOLS / "plugins").glob("registry.terraform.io/hashicorp/aws/*/*")
    mirror = folder / "mirror"
    link = mirror / "registry.opentofu.org" / "hashicorp" / "aws" / build.parent.name / build.name
    link.parent.mkdir(parents=True)
    link.symlink_to(build)
    settings = folder / "mirror.tfrc"
    method = f'filesystem_mirror {{ path = "{mirror}" }}'
    settings.write_text(f"provider_installation {{\n  {method}\n}}\n")
    return {"TF_CLI_CONFIG_FILE": str(settings)}


class Terraform:
    """One environment's working copy. Its state lasts as long as `folder`."""

    def __init__(
        self, aws: Aws, folder: Path, environment: str, variables: Mapping[str, object]
    ) -> None:
        self._environment = aws.environment | copy_infra(folder)
        self._folder = folder
        self._settings = f"-var-file=envs/{environment}/terraform.tfvars"
        self.variables: dict[str, object] = {
            "environment": environment,
            "region": REGION,
            "account_id": None,
            "architecture": ARCHITECTURE,
            # A test starts pulls and sweeps itself, at moments that it knows.
            "schedules_enabled": False,
            **variables,
        }
        (folder / "state_override.tf.json").write_text(json.dumps(_LOCAL_STATE))
        self._tofu("init", "-input=false")

    def run(self, command: str, *arguments: str) -> str:
        """Runs plan, apply, import or destroy with `variables`, and returns what it printed."""
        (self._folder / "test.tfvars.json").write_text(json.dumps(self.variables, default=str))
        files = (self._settings, "-var-file=test.tfvars.json")
        # The provider mostly sleeps between checks, so everything may wait at once.
        return self._tofu(command, "-input=false", "-parallelism=100", *files, *arguments)

    def plan(self) -> dict[str, dict[str, Any]]:
        """What an apply would leave, as `planned` gives it."""
        self.run("plan", "-out=saved.plan")
        return planned(self._tofu("show", "-json", "saved.plan"))

    def apply(self) -> dict[str, Any]:
        """Applies the environment, and returns its outputs."""
        self.run("apply", "-auto-approve")
        state = json.loads((self._folder / "terraform.tfstate").read_text())
        return {name: output["value"] for name, output in state["outputs"].items()}

    def _tofu(self, command: str, *arguments: str) -> str:
        done = subprocess.run(
            [TOFU, command, "-no-color", *arguments],
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        if done.returncode != 0:
            raise RuntimeError(f"tofu {command} failed:\n{done.stdout[-2000:]}\n{done.stderr}")
        return done.stdout
