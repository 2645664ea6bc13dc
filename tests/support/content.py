"""Content folders for the tests of the file readers."""

import io
import warnings

import openpyxl

from tickwright.combat import ContentWarning, Rules


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def load(folder, **keywords):
    """A folder's rules, and the lines of the warnings that loading them gave."""
    with warnings.catch_warnings(record=True, action="always", category=ContentWarning) as caught:
        rules = Rules.load(folder, **keywords)
    ours = [each.message for each in caught if each.category is ContentWarning]
    return rules, [str(problem) for each in ours for problem in each.problems]


def workbook(sheets, change=lambda sheet: None):
    """The bytes of an xlsx file. `change` is given its last sheet."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(sheet)
    book.save(saved)
    return saved.getvalue()
