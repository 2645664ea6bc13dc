"""Turns the manual's `csharp` blocks into source files that can be compiled."""

import re
from pathlib import Path

from tests.csharp.toolchain import BUILD, ROOT, write_if_changed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^( *)```(?:csharp|cs|c#)\n(.*?)^\1```", re.M | re.S | re.I)
_USING = re.compile(r"^ *using (?:static )?[\w.]+;$", re.M)
_TYPE = re.compile(r"^(?:\w+ )*(?:namespace|class|struct|enum|interface) \w+", re.M)
_MEMBER = re.compile(r"^(?:public|private|protected|internal) ", re.M)


def pages_with_csharp() -> list[Path]:
    return [page for page in PAGES if _BLOCK.search(page.read_text())]


def write_blocks(
    page: Path, usings: list[str], context: str, *, nullable: bool = True
) -> list[Path]:
    """Write a file for each block. The compiler's messages name the page and its line.

    A block that declares a type is a whole file, and must have its own `using` lines. Any other
    gets `usings`, and becomes the members or an async method of a subclass of `context`.
    """
    text, paths = page.read_text(), []
    for block in _BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(2)) + 1
        code = re.sub(rf"(?m)^{block[1]}", "", block[2])
        name = re.sub(r"\W", "_", f"{page.stem}_{line}")
        place = f'#line {line} "{page}"\n'
        if _TYPE.search(code):
            source = place + code
        else:
            lines = {f"using {each};" for each in usings} | set(_USING.findall(code))
            body = f"\n{place}{_USING.sub('', code)}"
            if not _MEMBER.search(code):
                body = f"async System.Threading.Tasks.Task Run() {{{body}}}"
            # A fragment need not await anything, or use all that it declares.
            head = "\n".join(["#pragma warning disable CS1998, CS0219, CS8321", *sorted(lines)])
            source = f"{head}\nclass Block_{name} : {context} {{ {body} }}\n"
        if not nullable:
            source = f"#nullable disable\n{source}"
        paths.append(BUILD / "doc_blocks" / f"{name}.cs")
        write_if_changed(paths[-1], source.encode())
    return paths
