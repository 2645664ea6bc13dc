"""Compiles the C# in the manual. The result is the console program of docs/csharp.md."""

from pathlib import Path

from tests.csharp.doc_blocks import pages_with_csharp, write_blocks
from tests.csharp.games import generated_sources
from tests.csharp.toolchain import program

# The engines' tests compile these, against stubs of each engine.
ENGINE_PAGES = ("unity.md", "godot.md")
USINGS = [
    "System",
    "System.Collections.Generic",
    "System.IO",
    "System.Threading",
    "System.Threading.Tasks",
    "Tickwright",
    "Tickwright.Games.Arena",
    "Tickwright.Games.Cards",
    "Tickwright.Wire",
]


def compile_manual() -> Path:
    sources = [Path(__file__).with_name("DocContext.cs"), *generated_sources()]
    for page in pages_with_csharp():
        if page.name not in ENGINE_PAGES:
            sources += write_blocks(page, USINGS, "DocContext")
    return program("manual", sources)
