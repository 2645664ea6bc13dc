"""Prints constraints.txt: the versions that this environment has, each where it has wheels."""

import subprocess
import sys

NOT_ON_INTEL_MACS = "sys_platform != 'darwin' or platform_machine != 'x86_64'"
MARKERS = {
    # pyproject.toml caps these for Intel Macs, or caps what requires them.
    "argon2-cffi-bindings": NOT_ON_INTEL_MACS,
    "cryptography": NOT_ON_INTEL_MACS,
    "llvmlite": NOT_ON_INTEL_MACS,
    "numba": NOT_ON_INTEL_MACS,
    # No one version has wheels for both Python 3.11 and 3.15.
    "numpy": f"python_version < '3.15' and ({NOT_ON_INTEL_MACS})",
}

freeze = [sys.executable, "-m", "pip", "freeze", "--exclude-editable"]
for pin in subprocess.run(freeze, capture_output=True, check=True, text=True).stdout.splitlines():
    marker = MARKERS.get(pin.partition("==")[0])
    print(f"{pin}; {marker}" if marker else pin)
