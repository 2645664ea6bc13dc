"""Runs a module on a build of the native core with AddressSanitizer and UndefinedBehaviorSanitizer.

    python -m fuzz.sanitized fuzz deltas --cpu-seconds 300
    python -m fuzz.sanitized pytest tests/sim tests/sync

It needs Linux, clang and atheris. The build is a copy of the project in build/sanitized, so the
usual one stays as it is.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
COPY = PROJECT / "build" / "sanitized"

_FOLDERS = ("tickwright", "tests", "fuzz")
_FILES = ("hatch_build.py", "pyproject.toml", "Makefile")
_SOURCES = (".py", ".pyx", ".pxd", ".h")
_COMPILER = {
    "CC": "clang",
    "LDSHARED": "clang -shared",
    # fuzzer-no-link lets libFuzzer see which branches of the native code an input takes.
    "CFLAGS": "-g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all",
}


def _copy_project() -> None:
    """Times are kept, so that only the modules that have changed are compiled again."""
    generated = shutil.ignore_patterns("*.so", "__pycache__", "corpus")
    for folder in _FOLDERS:
        shutil.copytree(PROJECT / folder, COPY / folder, ignore=generated, dirs_exist_ok=True)
    for file in _FILES:
        shutil.copy2(PROJECT / file, COPY / file)


def _remove_deleted_sources() -> None:
    """Otherwise a module that has gone from the project would still be built and imported."""
    copies = [each for folder in _FOLDERS for each in (COPY / folder).rglob("*")]
    for copy in copies:
        if copy.suffix in _SOURCES and not (PROJECT / copy.relative_to(COPY)).exists():
            for each in (copy, *copy.parent.glob(f"{copy.stem}.*.so")):
                each.unlink()


def _runtime() -> Path:
    """The library in which atheris links the sanitizers with libFuzzer."""
    atheris = find_spec("atheris")
    if not (atheris and atheris.origin and shutil.which("clang")):
        sys.exit("This needs clang and libclang-rt-dev installed, and then `pip install atheris`.")
    return Path(atheris.origin).parent.with_name("asan_with_fuzzer.so")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    runtime = _runtime()
    _copy_project()
    _remove_deleted_sources()
    build = subprocess.run([sys.executable, "hatch_build.py"], cwd=COPY, env=os.environ | _COMPILER)
    if build.returncode:
        sys.exit(build.returncode)
    sanitizing = {
        "LD_PRELOAD": str(runtime),
        "PYTHONPATH": str(COPY),
        # Python's own allocator would hide where one small block ends and the next begins.
        "PYTHONMALLOC": "malloc",
        # Python leaves much unfreed at exit, and a refused allocation is a MemoryError.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    os.chdir(COPY)
    os.execve(sys.executable, [sys.executable, "-m", *sys.argv[1:]], os.environ | sanitizing)


if __name__ == "__main__":
    main()
