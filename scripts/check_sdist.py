"""Checks that a source archive has every file that git tracks. Run it in the repository."""

import subprocess
import sys
import tarfile

with tarfile.open(sys.argv[1]) as archive:
    packed = {each.name.partition("/")[2] for each in archive if each.isfile()}
listing = subprocess.run(["git", "ls-files", "-z"], capture_output=True, check=True).stdout
tracked = set(listing.decode().split("\0")[:-1])
sys.exit("\n".join(f"the archive lacks {name}" for name in sorted(tracked - packed)) or 0)
