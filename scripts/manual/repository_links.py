"""A MkDocs hook that makes links to the rest of the repository work on the site.

A page links to `../proto/wire.proto` so that the link works on a git host. The site has only
docs/, so this hook copies each such file into it, and points the link at the copy. The README
becomes a page of the site, which also has its links checked.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
README_PAGE = "about.md"
# The path of a link or an image, unless it has a scheme or is only an anchor.
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def repository_path(page: File, link: str) -> str:
    """Returns what a page's link points at, as a path from the repository's root."""
    folder = "" if page.src_uri == README_PAGE else f"docs/{posixpath.dirname(page.src_uri)}"
    return posixpath.normpath(posixpath.join(folder, link))


def site_path(path: str) -> str:
    """Returns where the site has a file of the repository."""
    if path == "README.md":
        return README_PAGE
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    # With this suffix a browser shows the file rather than downloading it.
    return f"repository/{path}.txt"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the README, and each file outside docs/ that a page links to.

    A file that does not exist is not added, so MkDocs reports the link to it as broken.
    """
    files.append(File.generated(config, README_PAGE, abs_src_path=str(ROOT / "README.md")))
    for page in files.documentation_pages():
        for link in RELATIVE_LINK.findall(page.content_string):
            path = repository_path(page, link)
            if (ROOT / path).is_file() and site_path(path) not in files.src_uris:
                files.append(File.generated(config, site_path(path), abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Points each of a page's links at the site's copy of its target."""
    folder = posixpath.dirname(page.file.src_uri) or "."

    def on_site(link: re.Match[str]) -> str:
        path = repository_path(page.file, link[0])
        # Code such as `handlers[kind](event)` only looks like a link.
        return posixpath.relpath(site_path(path), folder) if (ROOT / path).is_file() else link[0]

    return RELATIVE_LINK.sub(on_site, markdown)
