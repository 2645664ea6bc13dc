"""Runs Tickwright from a clone on Linux, macOS or Windows: `python3 run.py play`.

The arguments are those of the `tickwright` command. First it installs the project into `.venv`, or
compiles whatever has changed since then. docs/install.md says what each system needs.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = PROGRAMS / ("python.exe" if sys.platform == "win32" else "python")
STAMP = VENV / ".runtime"
"""Its time is that of the last install. The Makefile sets it too."""
OLDEST_PYTHON = (3, 11)
HELP = "See docs/install.md."


def is_installed() -> bool:
    """Whether the last install is newer than all that it was made from."""
    if not (STAMP.exists() and PYTHON.exists()):
        return False
    package = ROOT / "tickwright"
    sources = [ROOT / name for name in ("pyproject.toml", "constraints.txt", "hatch_build.py")]
    sources += [path for suffix in ("pyx", "pxd", "h") for path in package.rglob(f"*.{suffix}")]
    sources += [path.with_suffix(".py") for path in package.rglob("*.pxd")]
    return all(path.stat().st_mtime <= STAMP.stat().st_mtime for path in sources if path.exists())


def install() -> None:
    """Install the project into `.venv`, or exit with the reason why not."""
    import tomllib

    say(f"Installing Tickwright into {VENV}; the first time takes a few minutes")
    make_environment()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    build_tools = declared["build-system"]["requires"]
    # aiokcp is itself compiled, and without a compiler it would fail with pages of errors.
    pip_install("editables", *(each for each in build_tools if not each.startswith("aiokcp")))
    probe = [PYTHON, "-c", "import hatch_build; hatch_build.require_compiler()"]
    if subprocess.call(probe, cwd=ROOT):
        sys.exit(HELP)
    pip_install(*build_tools, *declared["project"]["dependencies"])
    say("Compiling the native core")
    # With the same build tools each time, only the modules that have changed are compiled again.
    pip_install("--no-deps", "--no-build-isolation", "--editable", ".")
    STAMP.touch()


def make_environment() -> None:
    """Make `.venv` if there is none, and see that it has pip."""
    if not PYTHON.exists():
        command = [sys.executable, "-m", "venv", VENV]
    elif subprocess.call([PYTHON, "-c", "import pip"], stderr=subprocess.DEVNULL):
        command = [PYTHON, "-m", "ensurepip"]
    else:
        return
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit(f"Cannot make {VENV}. On Debian or Ubuntu, install python3-venv. {HELP}")


def pip_install(*arguments: str) -> None:
    """Install into `.venv`, at the pinned versions."""
    options = ["--quiet", "--disable-pip-version-check", "--constraint", "constraints.txt"]
    if subprocess.call([PYTHON, "-m", "pip", "install", *options, *arguments], cwd=ROOT):
        sys.exit(f"Installing failed, for the reason above. {HELP}")


def say(text: str) -> None:
    """Report progress. Standard output is left to the command."""
    print(text, file=sys.stderr, flush=True)


def main() -> None:
    """Install if need be, and then become the `tickwright` command."""
    if sys.version_info < OLDEST_PYTHON:
        version = sys.version.split()[0]
        sys.exit(f"Tickwright needs Python 3.11 or newer, and this is {version}. {HELP}")
    if not is_installed():
        try:
            install()
        except KeyboardInterrupt:
            sys.exit("Installing was interrupted. Run this again to go on.")
    command = [str(PROGRAMS / "tickwright"), *(sys.argv[1:] or ["--help"])]
    if sys.platform != "win32":
        os.execv(command[0], command)
    # Windows has no exec. Ctrl-C reaches the command too, so this waits for it to stop.
    for number in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, lambda *_: None)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
