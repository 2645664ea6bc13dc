"""Generates Python, JavaScript and C# from proto/. With --check, fails if they would change."""

import subprocess
import sys
import tempfile
from pathlib import Path

import csharp_messages
import js_descriptors

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = "tickwright/protocol/pb"
JS_MODULE = "tickwright/clients/web/sdk/descriptors.js"
CSHARP_FILE = "csharp/Runtime/Core/Wire/Messages.g.cs"


def main() -> int:
    sources = [f"{PACKAGE}/{path.name}" for path in sorted((ROOT / "proto").glob("*.proto"))]
    with tempfile.TemporaryDirectory() as out:
        flags = [f"-I{PACKAGE}=proto", f"--python_out={out}", f"--pyi_out={out}"]
        flags += [f"--descriptor_set_out={out}/descriptors", "--include_source_info"]
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        subprocess.run([*protoc, *flags, *sources], cwd=ROOT, check=True)
        fresh = {ROOT / PACKAGE / path.name: path.read_bytes() for path in Path(out).rglob("*.py*")}
        descriptors = Path(out, "descriptors").read_bytes()
    fresh[ROOT / JS_MODULE] = js_descriptors.render(descriptors).encode()
    fresh[ROOT / CSHARP_FILE] = csharp_messages.render(descriptors).encode()
    stale = [path for path, text in fresh.items() if not path.exists() or path.read_bytes() != text]
    if "--check" in sys.argv and stale:
        print(f"out of date, run `make proto`: {', '.join(path.name for path in stale)}")
        return 1
    for path in stale:
        path.write_bytes(fresh[path])
    return 0


if __name__ == "__main__":
    sys.exit(main())
