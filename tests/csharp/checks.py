"""Runs client_checks/, a program that tests the C# client and its transports from the inside."""

from pathlib import Path

from tests.csharp.toolchain import program, run, sources_in

SOURCES = Path(__file__).with_name("client_checks")


def answers(runtime: str, requests: list[str]) -> list[str]:
    """The program's answer to each request. Its Program.cs lists the requests."""
    executable = program("client_checks", sources_in(SOURCES), internals=True)
    lines = run(runtime, executable, stdin="".join(f"{each}\n" for each in requests)).splitlines()
    assert len(lines) == len(requests), lines
    return lines
