"""Copies the starter game into a project of the user's own."""

import keyword
import re
import unicodedata
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from tickwright.sim import SetupError
from tickwright.sim.discovery import installed_games

_STARTER = Path(str(files("tickwright") / "games" / "starter"))
_PROJECT = Path(__file__).with_name("project")
_MAX_NAME = 24


def package_name(folder: Path) -> str:
    """The folder's name as one that Python can import, and that hides nothing installed."""
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[a-z0-9]+", plain.lower()))[:_MAX_NAME].strip("_")
    if not name[:1].isalpha():
        name = f"game_{name}" if name else "my_game"
    spec = None if keyword.iskeyword(name) else find_spec(name)
    taken = keyword.iskeyword(name) or (spec and spec.origin) or name in installed_games()
    return f"{name}_game" if taken or name == "tests" else name


def scaffold(folder: Path) -> str:
    """Returns the game's name. Nothing is written unless the folder is new or empty."""
    name = package_name(folder)
    sources = {
        Path(name, path.relative_to(_STARTER)): path
        for path in _STARTER.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    } | {path.relative_to(_PROJECT).with_suffix(""): path for path in _PROJECT.rglob("*.in")}
    try:
        if folder.exists() and any(each.name != ".git" for each in folder.iterdir()):
            raise SetupError(f"{folder} is not empty; give a new folder")
        for target, source in sources.items():
            text = source.read_text("utf-8").replace("tickwright.games.starter", name)
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / target).write_text(re.sub(r"\bstarter\b", name, text), "utf-8")
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}") from None
    return name
