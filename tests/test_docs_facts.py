"""The pages that list or quote the source still agree with it."""

import re

from tests.support.processes import ROOT
from tickwright.protocol import TickwrightError, wire
from tickwright.server.api import _error_response

PACKAGE = ROOT / "tickwright"


def table_rows(page):
    """The cells of each row of the page's tables."""
    lines = (ROOT / "docs" / page).read_text().splitlines()
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| ")
    ]


def test_every_error_code_has_one_row_with_its_number_and_http_status():
    rows = [row for row in table_rows("errors.md") if row[0].startswith("`")]
    documented = [
        (name.strip("`"), int(number), int(status or 503)) for name, number, status, _, _ in rows
    ]
    real = [
        (name, number, _error_response(TickwrightError(number, "")).status)
        for name, number in wire.ErrorCode.items()
    ]
    assert sorted(documented) == sorted(real)
    assert all(cause and remedy for *_, cause, remedy in rows)


def test_troubleshooting_quotes_messages_that_are_in_the_source():
    files = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".pyx", ".js")]
    source = "\n".join(path.read_text() for path in files)
    quotes = [
        quote
        for row in table_rows("troubleshooting.md")
        for quote in re.findall(r"`([^`]+)`", row[0])
    ]
    assert len(quotes) > 40
    # An ellipsis stands for a placeholder of an f-string.
    patterns = {
        quote: r"\{[^\n]*\}".join(map(re.escape, quote.strip("…").split("…"))) for quote in quotes
    }
    assert [quote for quote, pattern in patterns.items() if not re.search(pattern, source)] == []


def defines(source, name):
    """Whether Python, Cython or JavaScript source defines a class, function or method."""
    name = re.escape(name)
    python = rf"^ *(?:async )?(?:c?p?def|class) (?:\w+ )*{name}[(:]"
    javascript = rf"^(?:export )?(?:class|function) {name}\b|^ +{name}(?:\(.*\) \{{| = \(.*=>)"
    return re.search(f"{python}|{javascript}", source, re.M) is not None


def test_the_tour_of_an_input_names_code_that_exists():
    page = (ROOT / "docs" / "following-an-input.md").read_text()
    links = re.findall(r"\[`([\w.#]+)`\]\(\.\./([^)]+)\)", page)
    assert len(links) > 40
    missing = [
        (name, path)
        for name, path in links
        if not all(defines((ROOT / path).read_text(), part) for part in name.split("."))
    ]
    assert missing == []
