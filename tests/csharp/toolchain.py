"""Compiles C# with the .NET SDK's compiler, and runs it under .NET or Mono.

MSBuild is not used, since it is slow to start. Each assembly is kept under build/csharp/, and is
compiled again only when something that went into it has changed.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from uuid import uuid4

import pytest

ROOT = Path(__file__).resolve().parents[2]
CORE = ROOT / "csharp/Runtime/Core"
BUILD = ROOT / "build/csharp"
RUNTIMES = ("dotnet", "mono")

# Programs that are compiled under this name can use the SDK's internal types.
FRIEND = "Tickwright.Tests"

FLAGS = ("-nologo", "-nostdlib", "-langversion:9", "-nullable:enable", "-warnaserror", "-warn:5")
RUNTIME_CONFIG = {
    "runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
        "configProperties": {"System.Globalization.Invariant": True, "System.GC.Concurrent": False},
    }
}
ENVIRONMENT = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_EnableDiagnostics": "0",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "DOTNET_TieredPGO": "0",
    "DOTNET_gcServer": "0",
}


class CompileError(Exception):
    """It holds the compiler's messages."""


def is_installed() -> bool:
    return all(shutil.which(each) for each in RUNTIMES)


needs_toolchain = pytest.mark.skipif(not is_installed(), reason="needs the .NET 8 SDK and Mono")


def environment() -> dict[str, str]:
    return os.environ | ENVIRONMENT


def sources_in(*folders: Path) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.rglob("*.cs"))]


def _in_dotnet(pattern: str) -> Path:
    root = Path(os.environ.get("DOTNET_ROOT") or Path(shutil.which("dotnet")).resolve().parent)
    found = sorted(root.glob(pattern))
    assert found, f"{root} has no {pattern}: install the .NET 8 SDK, and set DOTNET_ROOT"
    return found[-1]


def compile_assembly(
    output: Path,
    sources: Iterable[Path],
    references: Iterable[Path] = (),
    flags: Iterable[str] = (),
) -> Path:
    """Compile against netstandard2.1, unless `output` is up to date. Raises CompileError."""
    sources, references = list(sources), list(references)
    standard = _in_dotnet("packs/NETStandard.Library.Ref/*/ref/netstandard2.1/netstandard.dll")
    arguments = ["dotnet", _in_dotnet("sdk/8.*/Roslyn/bincore/csc.dll"), *FLAGS, *flags]
    arguments += ["-optimize", "-deterministic", "-debug:portable", f"-out:{output}"]
    arguments += [*(f"-r:{each}" for each in [standard, *references]), *sources]
    digest = hashlib.sha256(repr(arguments).encode())
    for path in sources + references:
        digest.update(path.read_bytes())
    output.parent.mkdir(parents=True, exist_ok=True)
    # The lock makes test processes that need the same assembly wait for one compilation.
    with output.with_suffix(".inputs").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() == digest.hexdigest() and output.exists():
            return output
        stamp.truncate(0)
        done = subprocess.run(
            arguments, env=environment(), capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise CompileError(done.stdout + done.stderr)
        stamp.write(digest.hexdigest())
    return output


@cache
def core() -> Path:
    """The SDK's engine-free assembly."""
    flags = ["-target:library", f"-doc:{BUILD / 'Tickwright.xml'}"]
    return compile_assembly(BUILD / "Tickwright.dll", sources_in(CORE), flags=flags)


def library(name: str, sources: Iterable[Path], flags: Iterable[str] = ()) -> Path:
    """Compile a library that uses the SDK's public types."""
    output = BUILD / name / f"{name}.dll"
    return compile_assembly(output, sources, [core()], ["-target:library", *flags])


def program(
    name: str, sources: Iterable[Path], *, internals: bool = False, flags: Iterable[str] = ()
) -> Path:
    """Compile a console program that uses the SDK. With `internals` it sees the internal types."""
    output = BUILD / name / f"{FRIEND if internals else name}.exe"
    compile_assembly(output, sources, [core()], flags)
    write_if_changed(output.with_suffix(".runtimeconfig.json"), json.dumps(RUNTIME_CONFIG).encode())
    for each in (core(), core().with_suffix(".pdb")):
        write_if_changed(output.parent / each.name, each.read_bytes())
    return output


def write_if_changed(path: Path, content: bytes) -> None:
    """Replaces the file in one step, since another process or thread may be using it."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{uuid4().hex}")
        partial.write_bytes(content)
        partial.replace(path)


def run(runtime: str, executable: Path, *arguments, stdin: str = "", timeout_s: float = 120) -> str:
    """Run a program under "dotnet" or "mono", and return what it printed. It must succeed."""
    done = subprocess.run(
        [runtime, executable, *map(str, arguments)],
        input=stdin,
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout_s,
        check=False,
    )
    assert done.returncode == 0, f"{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout
