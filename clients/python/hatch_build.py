"""Adds the Go binary to a wheel, and its source to an sdist. Without Go, the wheel contains only the client."""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_BINARY_DIRECTORY = "genscore_cli/bin"
_SDIST_GO_DIRECTORY = "go"
_GO_SOURCE_PATHS = ("go.mod", "go.sum", "api", "cmd", "internal")
# The binary is static, so one Linux wheel serves both glibc and musl.
_PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_13_0_x86_64",
    "darwin/arm64": "macosx_13_0_arm64",
    "windows/amd64": "win_amd64",
}


class BinaryBuildHook(BuildHookInterface):
    _temporary_directory: str | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).resolve()
        candidates = (root / _SDIST_GO_DIRECTORY, root.parent.parent)
        module = next((path for path in candidates if (path / "cmd/genscore/main.go").is_file()), None)
        if module is None:
            self.app.display_warning("The Go source of genscore is missing, so this package has only the client.")
        elif self.target_name == "sdist":
            build_data["force_include"].update(_list_go_sources(module))
        elif version == "editable":
            self._build_binary(module, root / "src" / _BINARY_DIRECTORY, build_data)
        else:
            self._temporary_directory = tempfile.mkdtemp(prefix="genscore-wheel-")
            if self._build_binary(module, Path(self._temporary_directory), build_data):
                build_data["force_include"][self._temporary_directory] = _BINARY_DIRECTORY

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self._temporary_directory:
            shutil.rmtree(self._temporary_directory)

    def _build_binary(self, module: Path, output_directory: Path, build_data: dict[str, Any]) -> bool:
        """Reports whether the binary was built. A missing, old or offline Go must not prevent installing the client."""
        # GOOS and GOARCH select the target, but cmd/release itself runs on the host.
        environment = {name: value for name, value in os.environ.items() if name not in ("GOOS", "GOARCH")}
        try:
            target = "/".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
            command = ["go", "run", "./cmd/release", "--wheel", "--targets", target, "--out", str(output_directory)]
            subprocess.run(command, cwd=module, env=environment, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"Go did not build the binary ({error}), so this wheel has only the client.")
            return False
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{_get_platform_tag(target)}"
        return True


def _get_platform_tag(target: str) -> str:
    if target == "darwin/arm64" and platform.machine() == "x86_64" and "GOARCH" not in os.environ:
        # Python under Rosetta installs only x86_64 wheels, and can start an arm64 binary.
        target = "darwin/amd64"
    return _PLATFORM_TAGS.get(target) or sysconfig.get_platform().replace("-", "_").replace(".", "_")


def _list_go_sources(module: Path) -> dict[str, str]:
    """Maps each file that the binary is built from to its path in the sdist."""
    paths = [path for name in _GO_SOURCE_PATHS for path in (module / name, *(module / name).rglob("*"))]
    return {
        str(path): f"{_SDIST_GO_DIRECTORY}/{path.relative_to(module).as_posix()}"
        for path in paths
        if path.is_file() and not path.name.endswith("_test.go") and "testdata" not in path.relative_to(module).parts
    }
