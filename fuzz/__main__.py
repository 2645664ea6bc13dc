"""Runs one target under atheris: `python -m fuzz frames --cpu-seconds 300`."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import atheris

_INSTRUMENTED = ["tickwright", "fuzz"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--cpu-seconds", type=float, default=300)
    parser.add_argument("--corpus", type=Path, default=Path(__file__).with_name("corpus"))
    given, for_libfuzzer = parser.parse_known_args()

    # Kernels then run as Python, where their branches count and a bad index raises.
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    with atheris.instrument_imports(include=_INSTRUMENTED):
        from fuzz.targets import TARGETS

        if given.target not in TARGETS:
            parser.error(f"the targets are {', '.join(TARGETS)}")
        seeds, feed = TARGETS[given.target]()
    corpus = given.corpus / given.target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    began, executions = time.process_time(), 0

    def run_one(data: bytes) -> None:
        nonlocal executions
        executions += 1
        spent_s = time.process_time() - began  # libFuzzer's own limit is by the wall clock.
        summary = {"target": given.target, "cpu_s": round(spent_s), "executions": executions}
        try:
            feed(data)
        except Exception:
            print(json.dumps(summary | {"ok": False}), flush=True)
            raise
        if spent_s >= given.cpu_seconds:
            print(json.dumps(summary | {"ok": True}), flush=True)
            os._exit(0)

    flags = [f"-artifact_prefix={corpus}-", "-timeout=120", *for_libfuzzer]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], run_one)
    atheris.Fuzz()


main()
