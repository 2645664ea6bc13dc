"""csharp/ is a Unity package that installs from git, and keeps to what the engines allow."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.csharp.toolchain import CORE, ROOT, sources_in
from tests.support.commands import invoke
from tickwright import __version__

PACKAGE = ROOT / "csharp"

FORBIDDEN = {
    "reflection, which IL2CPP strips": (
        r"System\.Reflection|\bActivator\b|\bdynamic\b|\bType\.GetType\b|\bMakeGeneric"
        r"|\.Get(Method|Field|Propert|Constructor|CustomAttribute)\w*\(|\bExpression<"
    ),
    "a thread, which WebGL lacks": (
        r"\bThread(Pool)?\b|\bParallel\.|\bTask\.(Run|Factory)\b|\.Wait(One|All|Any)?\(\)"
    ),
    "a timer, which would fire outside Poll": r"\bTimer\b|\bTask\.Delay\b|\bCancelAfter\b",
    "an engine": r"\bUnityEngine\b|\bGodot\b",
}


def package_files():
    """What git would give Unity, so not what building the core's project leaves."""
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "csharp"]
    return [ROOT / it for it in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()]


def forbidden_in(source):
    code = re.sub(r'"(\\.|[^"\\\n])*"|//.*', "", source)
    return [what for what, pattern in FORBIDDEN.items() if re.search(pattern, code)]


def unity_meta(*arguments):
    command = [sys.executable, ROOT / "scripts" / "unity_meta.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_manifest_and_the_assemblies_agree():
    manifest = json.loads((PACKAGE / "package.json").read_text())
    assert manifest["version"] == __version__
    assert "dependencies" not in manifest
    assert all((PACKAGE / each["path"]).is_dir() for each in manifest["samples"])
    assert (PACKAGE / "LICENSE.md").read_text() == (ROOT / "LICENSE").read_text()

    assemblies = {path.parent: json.loads(path.read_text()) for path in PACKAGE.rglob("*.asmdef")}
    assert assemblies[CORE]["noEngineReferences"]
    # Unity skips a reference to a package that is not installed.
    known = {each["name"] for each in assemblies.values()} | {"Unity.InputSystem"}
    for folder, assembly in assemblies.items():
        assert set(assembly.get("references", ())) <= known
        assert "-nullable:enable" in (folder / "csc.rsp").read_text()
    # Unity compiles no script of a package that is outside an assembly.
    for script in sources_in(PACKAGE / "Runtime", PACKAGE / "Samples~"):
        assert assemblies.keys() & script.parents, script


def test_the_package_is_source_only():
    kinds = {".cs", ".jslib", ".asmdef", ".rsp", ".csproj", ".json", ".md", ".meta", ".gitignore"}
    assert [path for path in package_files() if (path.suffix or path.name) not in kinds] == []


def test_the_core_uses_no_reflection_thread_timer_or_engine():
    found = {path.name: forbidden_in(path.read_text()) for path in sources_in(CORE)}
    assert len(found) > 50
    assert {name: what for name, what in found.items() if what} == {}


@pytest.mark.parametrize(
    "line",
    ['type.GetMethod("Run")', "new Thread(Work)", "await Task.Delay(5)", "using UnityEngine;"],
)
def test_a_breach_of_those_rules_is_seen(line):
    assert forbidden_in(line)
    assert not forbidden_in(f"// {line}")


def test_the_samples_generated_code_is_current():
    sample = PACKAGE / "Samples~" / "Arena"
    done = invoke("generate", "arena", "--lang", "csharp", "--out", sample, "--check")
    assert done.returncode == 0, f"run `make proto`\n{done.stdout}{done.stderr}"


def test_meta_files_follow_the_package_and_keep_their_guids(tmp_path):
    def guid_of(name):
        return re.search(r"guid: (\w+)", (tmp_path / f"{name}.meta").read_text())[1]

    names = ["Runtime/A.cs", "Runtime/socket.jslib", "Samples~/One/B.cs", "Godot~/C.cs", ".hidden"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    refusal = unity_meta(tmp_path, "--check")
    assert refusal.returncode == 1 and "A.cs.meta" in refusal.stderr
    assert not list(tmp_path.rglob("*.meta"))

    unity_meta(tmp_path)
    metas = {it.relative_to(tmp_path).as_posix(): it.read_text() for it in tmp_path.rglob("*.meta")}
    assert metas.keys() == {f"{name}.meta" for name in ["Runtime", *names[:3]]}
    assert "folderAsset: yes" in metas["Runtime.meta"]
    assert "MonoImporter" in metas["Runtime/A.cs.meta"]
    plugin = metas["Runtime/socket.jslib.meta"]
    assert re.findall(r"(\w+):.*\n +second:\n +enabled: 1", plugin) == ["WebGL"]

    # A file that moves keeps its GUID, even when another takes its old place.
    moved = guid_of("Runtime/A.cs")
    for suffix in ("", ".meta"):
        (tmp_path / f"Runtime/A.cs{suffix}").rename(tmp_path / f"Runtime/Z.cs{suffix}")
    (tmp_path / "Runtime/A.cs").touch()
    (tmp_path / "Runtime/socket.jslib").unlink()
    unity_meta(tmp_path)
    assert guid_of("Runtime/Z.cs") == moved != guid_of("Runtime/A.cs")
    assert not (tmp_path / "Runtime/socket.jslib.meta").exists()
    assert unity_meta(tmp_path, "--check").returncode == 0


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_webgls_socket_at_its_edges():
    command = ["node", "--test-reporter=tap", "tests/csharp/engines/jslib.test.js"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "\nok 1 " in done.stdout, done.stdout + done.stderr
