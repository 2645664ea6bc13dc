"""Gives each file and folder of the Unity package its .meta file, and removes those left over.

Unity cannot write to a package that it has fetched from git, and ignores whatever has no .meta
there. A GUID is made once, from the path, and then kept, because users' scenes refer to it. So
move a file's .meta with the file. With --check, nothing is written.
"""

import argparse
import re
import sys
import uuid
from collections.abc import Iterator
from itertools import count
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "csharp"

_SCRIPT_SETTINGS = """\
  serializedVersion: 2
  defaultReferences: []
  executionOrder: 0
  icon: {instanceID: 0}
"""
_WEBGL_ONLY_SETTINGS = """\
  serializedVersion: 2
  iconMap: {}
  executionOrder: {}
  defineConstraints: []
  isPreloaded: 0
  isOverridable: 0
  isExplicitlyReferenced: 0
  validateReferences: 1
  platformData:
  - first:
      Any:
    second:
      enabled: 0
      settings: {}
  - first:
      Editor: Editor
    second:
      enabled: 0
      settings:
        DefaultValueInitialized: true
  - first:
      WebGL: WebGL
    second:
      enabled: 1
      settings: {}
"""
_IMPORTERS = {
    "package.json": ("PackageManifestImporter", ""),
    ".cs": ("MonoImporter", _SCRIPT_SETTINGS),
    ".asmdef": ("AssemblyDefinitionImporter", ""),
    ".jslib": ("PluginImporter", _WEBGL_ONLY_SETTINGS),
    ".md": ("TextScriptImporter", ""),
    ".txt": ("TextScriptImporter", ""),
    ".json": ("TextScriptImporter", ""),
}
"""The importer and its own settings, by a file's name or else its suffix."""


def assets_in(folder: Path) -> Iterator[Path]:
    """What Unity imports. It skips hidden names, but copies a sample's files on request."""
    for path in sorted(folder.iterdir()):
        if path.name == "Samples~":
            for sample in sorted(each for each in path.iterdir() if each.is_dir()):
                yield from assets_in(sample)
        elif path.name.startswith(".") or path.name.endswith(("~", ".meta")):
            continue
        elif not path.is_dir():
            yield path
        elif inside := list(assets_in(path)):  # Git keeps no empty folder.
            yield path
            yield from inside


def meta_text(asset: Path, guid: str) -> str:
    """The .meta file that Unity would write for an asset with this GUID."""
    default = ("DefaultImporter", "")
    importer, settings = _IMPORTERS.get(asset.name) or _IMPORTERS.get(asset.suffix, default)
    head = f"fileFormatVersion: 2\nguid: {guid}\n"
    if asset.is_dir():
        importer, settings = default
        head += "folderAsset: yes\n"
    tail = "  userData:\n  assetBundleName:\n  assetBundleVariant:\n"
    return f"{head}{importer}:\n  externalObjects: {{}}\n{settings}{tail}"


def _meta_of(asset: Path) -> Path:
    return asset.with_name(f"{asset.name}.meta")


def _text_of(meta: Path) -> str | None:
    return meta.read_text(encoding="utf-8") if meta.exists() else None


def _assign_guids(package: Path) -> dict[Path, str]:
    """Each asset keeps the GUID that it has, unless an earlier asset has it too."""
    assets = list(assets_in(package))
    guids: dict[Path, str] = {}
    for asset in assets:
        found = re.search(r"^guid: ([0-9a-f]{32})$", _text_of(_meta_of(asset)) or "", re.M)
        if found and found[1] not in guids.values():
            guids[asset] = found[1]
    for asset in assets:
        if asset not in guids:
            name = f"tickwright/{asset.relative_to(package).as_posix()}"
            made = (uuid.uuid5(uuid.NAMESPACE_URL, f"{name}#{tries}").hex for tries in count())
            guids[asset] = next(each for each in made if each not in guids.values())
    return guids


def stale_metas(package: Path) -> dict[Path, str | None]:
    """Each .meta file that is missing or wrong, with its right text, or None if it should go."""
    wanted: dict[Path, str | None] = dict.fromkeys(package.rglob("*.meta"))
    for asset, guid in _assign_guids(package).items():
        wanted[_meta_of(asset)] = meta_text(asset, guid)
    return {meta: text for meta, text in sorted(wanted.items()) if text != _text_of(meta)}


def main() -> None:
    """Bring the .meta files up to date, or with --check exit with those that are not."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", nargs="?", type=Path, default=PACKAGE)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    stale = stale_metas(arguments.package)
    if arguments.check and stale:
        names = "".join(f"\n  {meta}" for meta in stale)
        sys.exit(f"run `python scripts/unity_meta.py`, since these are out of date:{names}")
    for meta, text in stale.items():
        if text is None:
            meta.unlink()
        else:
            meta.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
