"""Runs client_checks/, a program that tests the C# client and its transports from the inside."""

import json
from functools import cache
from pathlib import Path

from tests.browser import motion_vectors
from tests.csharp import relics
from tests.csharp.toolchain import BUILD, program, run, sources_in, write_if_changed
from tickwright.server.authoring.generate.output import generated_files

SOURCES = Path(__file__).with_name("client_checks")


@cache
def _executable() -> Path:
    """The program, with the types of relics compiled in, and its recordings beside it."""
    folder = BUILD / "client_checks"
    recordings = {
        "first": relics.recording(relics.first, ticks=300),
        "second": relics.recording(relics.second, ticks=20),
        "motion": [
            motion_vectors.script(2, 60, period=4),
            motion_vectors.script(3, 60, delay_ms=70),
        ],
    }
    generated = generated_files(relics.first, "csharp", folder)
    for path, text in {**generated, folder / "recordings.json": json.dumps(recordings)}.items():
        write_if_changed(path, text.encode())
    return program("client_checks", [*sources_in(SOURCES), *generated], internals=True)


def answers(runtime: str, requests: list[str]) -> list[str]:
    """The program's answer to each request. Its Program.cs lists the requests."""
    stdin = "".join(f"{each}\n" for each in requests)
    lines = run(runtime, _executable(), stdin=stdin).splitlines()
    assert len(lines) == len(requests), lines
    return lines
