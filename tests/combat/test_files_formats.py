"""Format 2 reports what is ambiguous. Format 1 guesses as it always has, and warns."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.content import load, workbook, write_files
from tickwright.combat import ContentError, ContentWarning, Definition, Rules, Whole
from tickwright.combat.files import read_folder
from tickwright.sim import ONE

FORMAT_2 = "format = 2\n"
POINT = FORMAT_2 + 'decimal = "."'
COMMA = FORMAT_2 + 'decimal = ","'
HEADER = "name,radius,stats.max_hp\n"
TWO_UNITS = HEADER + "grunt,10,100\nogre,20,300\n"


@pytest.fixture
def folder(tmp_path):
    def folder(declared, **files):
        """`units_csv` stands for units.csv. The declaration sorts after every other file."""
        named = {".".join(name.rsplit("_", 1)): data for name, data in files.items()}
        write_files(tmp_path, {"z.toml": declared or "format = 1", **named})
        return tmp_path

    return folder


def refusal(folder, **keywords):
    with pytest.raises(ContentError) as caught:
        load(folder, **keywords)
    return [str(each) for each in caught.value.problems]


def saved_as(kind, text):
    if kind == "csv":
        return {"units_csv": text}
    rows = [
        [int(it) if it.isdigit() else it or None for it in row]
        for row in csv.reader(text.splitlines())
    ]
    return {"units_xlsx": workbook({"Units": rows})}


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("text", "guessed", "rows", "cause"),
    [
        (TWO_UNITS + "Sum,30,250", "grunt ogre", [4], "start its name with #"),
        (TWO_UNITS + "Grand Total,30,400", "grand_total grunt ogre", [4], "may sum up"),
        (TWO_UNITS + "小计,30,400", "grunt ogre 小计", [4], "may sum up"),
        (HEADER + "grunt,10,100\nTotal,10,100", "grunt total", [3], "may sum up"),
        (TWO_UNITS + "Total,30,400\nAverage,15,200", "average grunt ogre total", [4, 5], "sum up"),
        (HEADER + "Tier 1,,\ngrunt,10,100\nBosses", "bosses grunt tier_1", [2, 4], "a heading"),
        ("grunt,10,100\n" + HEADER + "ogre,20,300", "ogre", [1], "above the header in row 2"),
        ("grunt\nname\nogre", "ogre", [1], "above the header in row 2"),
        ("name,title\ngrunt,Grunt\nName,Icon", "grunt name", [3], "a second header"),
    ],
)
def test_a_row_that_may_not_be_a_definition(folder, kind, text, guessed, rows, cause):
    rules, warned = load(folder("", **saved_as(kind, text)))
    assert [each.name for each in rules.units] == guessed.split()
    for lines in (warned, refusal(folder(FORMAT_2))):
        for row, line in zip(rows, lines, strict=True):
            assert line.startswith(f"units.{kind}") and f", row {row}: " in line and cause in line


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_advice_about_rows_settles_them(folder, kind):
    rows = "# Tier 1\ngrunt,10,100\nSum,10,100\nghost\nTotal Eclipse,1,1\n# Total,21,201"
    text = "Units of the north\n# Saved by,Ada\n" + HEADER + rows
    declared = FORMAT_2 + '[units."sum"]\n[units.ghost]'
    rules, warned = load(folder(declared, **saved_as(kind, text)))
    assert [each.name for each in rules.units] == ["ghost", "grunt", "sum", "total_eclipse"]
    assert (rules.units["sum"].radius, warned) == (10 * ONE, [])


@pytest.mark.parametrize(("written", "meanings"), [("1,000", [1000, 1]), ("1,125", [1125, 1.125])])
def test_each_number_that_a_message_advises_is_then_read(folder, written, meanings):
    (problem,) = refusal(folder(FORMAT_2, units_csv=f"name;radius\na;{written}\n"))
    advised = re.search(r"write ([\d.]+) or ([\d.]+)", problem).groups()
    for spelling, meaning in zip(advised, meanings, strict=True):
        rules, _ = load(folder(FORMAT_2, units_csv=f"name;radius\na;{spelling}\n"))
        assert rules.units["a"].radius == meaning * ONE


def test_a_list_does_not_change_the_number_beside_it(folder):
    table = "name;radius;params.burn\ngrunt;1.125;10,20\n"
    rules, warned = load(folder("", units_csv=table))
    assert rules.units["grunt"].radius == 1125 * ONE
    assert warned[0].startswith("units.csv, row 2, radius: format 1 reads 1.125 as 1125")
    assert refusal(folder(POINT)) == [
        "units.csv, row 2, params.burn: the comma in 10,20 is ambiguous: "
        "write 10.20 or, for a list, 10, 20"
    ]
    rules, warned = load(folder(POINT, units_csv=table.replace("10,20", "10, 20")))
    assert (rules.units["grunt"].radius, warned) == (9 * ONE // 8, [])


def read_one_cell(folder, declared, delimiter, text):
    sources = read_folder(folder(declared, units_csv=f'name{delimiter}v\na{delimiter}"{text}"'))
    return sources.data["units"]["a"].get("v") or str(sources.problems[0])


@pytest.mark.parametrize(
    ("declared", "delimiter", "cells"),
    [
        (FORMAT_2, ",", {"1.125": "1.125", "10,20,30": "10,20,30", "1,000,000": "1000000"}),
        (FORMAT_2, ";", {"1.25": "1.25", "1.234,5": "1234.5", "1,234.5": "1234.5"}),
        (FORMAT_2, "\t", {"1 200,5": "1200.5", "1.2E+03": "1200", "(1 + 2)": "(1 + 2)"}),
        (POINT, ";", {"1.125": "1.125", "25,000": "25000", "1.5; 2": "1.5, 2"}),
        (COMMA, ";", {"1.125": "1125", "1,125": "1.125", "0,5; 2": "0.5, 2", "1, 5": "1, 5"}),
        (COMMA, ",", {"1.200": "1200", "12,5 %": "12.5%", "0.5 * rank": "0.5 * rank"}),
    ],
)
def test_a_number_that_can_mean_only_one_thing(folder, declared, delimiter, cells):
    assert {text: read_one_cell(folder, declared, delimiter, text) for text in cells} == cells


@pytest.mark.parametrize(
    ("declared", "delimiter", "text", "advice"),
    [
        (FORMAT_2, ";", "1.125", 'write 1125 or 1.1250, or declare decimal = "." or ","'),
        (FORMAT_2, ";", "0,8", 'write 0.8 or, for a list, 0, 8; or declare decimal = ","'),
        (FORMAT_2, ",", "1,050", "write 1050 or 1.0500;"),
        (FORMAT_2, ",", "(3)", "write -3 or 3"),
        (POINT, ",", "100,200", "write 100200 or 100.2000 or, for a list, 100, 200"),
        (POINT, ",", "100,200,300", "write 100200300 or, for a list, 100, 200, 300"),
        (COMMA, ";", "1.25", 'this folder has decimal = ",": write 1,25'),
    ],
)
def test_a_number_that_could_mean_two(folder, declared, delimiter, text, advice):
    problem = read_one_cell(folder, declared, delimiter, text)
    assert problem.startswith("units.csv, row 2, v: ") and advice in problem


def test_text_that_looks_like_a_number_stays_text(folder):
    class Flag(Definition):
        colour: str

    table = "name;title;colour\nred;1 000;12e345\nblue;1,5;120e30"
    rules, _ = load(folder(FORMAT_2, flags_csv=table), sections={"flags": Flag})
    found = [(each.title, each.colour) for each in rules.library(Flag)]
    assert found == [("1,5", "120e30"), ("1 000", "12e345")]


CELLS = ["", "7", "0.5", "1.125", "0,8", "10,20", "1,200", "1,000", "1,2,3", "1.234,5", "a, b"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(",;\t"),
    st.sampled_from([FORMAT_2, POINT, COMMA]),
    st.lists(st.tuples(st.sampled_from(CELLS), st.sampled_from(CELLS)), min_size=1, max_size=3),
)
def test_no_cell_depends_on_another_and_format_1_warns_wherever_it_would(delimiter, declared, rows):
    def read(declared, rows):
        text = io.StringIO()
        named = [[f"u{number}", *row] for number, row in enumerate(rows)]
        csv.writer(text, delimiter=delimiter).writerows([["name", "a", "b"], *named])
        with TemporaryDirectory() as folder:
            write_files(Path(folder), {"f.toml": declared, "units.csv": text.getvalue()})
            return read_folder(folder)

    def first_cell(sources):
        return sources.data.get("units", {}).get("u0", {}).get("a")

    assert first_cell(read(declared, rows)) == first_cell(read(declared, [(rows[0][0], "")]))
    old, new = read("format = 1", rows), read(FORMAT_2, rows)
    if not (old.problems or old.warnings):
        assert (new.data["units"], new.problems) == (old.data["units"], [])


def test_a_workbooks_numbers_need_no_decimal_mark_and_its_prose_is_passed_over(folder):
    sheets = {"Read me": [["Hello"]], "Units": [["name", "radius"], ["a", 1.125], ["b", "1,5"]]}
    rules, warned = load(folder(COMMA, book_xlsx=workbook(sheets)))
    assert ([each.radius / ONE for each in rules.units], warned) == ([1.125, 1.5], [])


def test_what_a_workbook_would_lose(folder):
    units = [["name", "stats.armour", "stats.resistance"], ["a", 5]]
    book = workbook({"Tags": [["fire"]], "Units": units}, lambda it: it.merge_cells("B2:C2"))
    rules, warned = load(folder("", book_xlsx=book))
    assert rules.units["a"].stats == {"armour": 5 * ONE}
    for sheet, merge in (warned, refusal(folder(FORMAT_2))):
        assert sheet.startswith("book.xlsx, sheet Tags: ") and "no column called 'name'" in sheet
        assert merge.startswith("book.xlsx, sheet Units, row 2, stats.armour: ")
        assert "merged across columns" in merge


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Łucznik", "windows-1250"),
        ("Лучник", "cp1251"),
        ("弓", "gbk"),
        ("궁수", "euc-kr"),
        ("雨", "shift_jis"),
        ("鬳", "big5"),
    ],
)
def test_a_declared_encoding_is_for_the_files_that_are_not_unicode(folder, title, encoding):
    table = f"name,title\na,{title}\n"
    more = f'[units.b]\ntitle = "{title}"'
    assert refusal(folder(FORMAT_2, units_csv=table.encode(encoding)))[0].startswith(
        "units.csv, line 2: this is not UTF-8 text; save the file as UTF-8, or name its encoding"
    )
    for saved in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        files = {"units_csv": table.encode(saved), "a_toml": more.encode(saved)}
        rules, warned = load(folder(f'{FORMAT_2}encoding = "{encoding}"', **files))
        assert ([each.title for each in rules.units], warned) == ([title, title], [])


def test_a_guessed_encoding_is_shown_with_what_it_gives(folder):
    _, (warning,) = load(folder("", units_csv="name,title\na,Łucznik\n".encode("cp1250")))
    assert warning.startswith("units.csv, line 2: format 1 takes the encoding for Windows-1252")
    assert "'a,£ucznik'" in warning and "save it as UTF-8" in warning


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ('decimal = ","', "line 1, decimal: decimal belongs to format 2"),
        (FORMAT_2 + 'decimal = "comma"', 'line 2, decimal: write decimal = "." or'),
        (FORMAT_2 + 'encoding = "ansi"', "line 2, encoding: write the name of an encoding"),
        (FORMAT_2 + "encoding = 1252", "line 2, encoding: write the name of an encoding"),
    ],
)
def test_a_bad_declaration(folder, declared, expected):
    (problem,) = refusal(folder(declared))
    assert problem.startswith(f"z.toml, {expected}")


def test_a_folders_declarations_must_agree(folder):
    assert load(folder(POINT, a_toml=POINT))[1] == []
    assert 'another file declares decimal = "."' in refusal(folder(COMMA))[0]
    assert "already given at a.toml, line 1" in refusal(folder("", a_toml=FORMAT_2))[0]


def test_a_game_may_have_a_section_called_encoding(folder):
    rules, _ = load(
        folder("[encoding.morse]"), sections={"encoding": type("Code", (Definition,), {})}
    )
    assert list(rules.content["encoding"]) == ["morse"]


@pytest.mark.parametrize("declared", ["", FORMAT_2])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("skills_toml", ""),
        ("skills_toml", "# [skills.bolt]\n"),
        ("skills_csv", "name,cooldown\n"),
        ("skills_csv", ",,\n,,\n"),
        ("skills_xlsx", {"Skills": [["name", "cooldown"]]}),
        ("skills_xlsx", {"Skills": []}),
    ],
)
def test_a_file_with_nothing_in_it_is_named_before_what_follows(folder, declared, name, data):
    _, (warning,) = load(folder(declared, **{name: workbook(data) if "xlsx" in name else data}))
    cause, effect = refusal(folder(declared, a_toml='[units.mage]\nskills = ["bolt"]'))
    assert warning.startswith(name.replace("_", ".")) and cause.startswith(name.replace("_", "."))
    assert "may be the cause" in cause and "no skill 'bolt'" in effect


def test_a_cell_that_cannot_be_read_is_not_also_called_missing(folder):
    class Wave(Definition):
        count: Whole

    waves = folder(FORMAT_2, waves_csv="name;count\na;1.200")
    (problem,) = refusal(waves, sections={"waves": Wave})
    assert "may be 1200 or a fraction" in problem


def test_a_spreadsheet_is_passed_over_only_beside_its_export(folder):
    _, (warning,) = load(folder("", units_ods="", units_toml="[units.a]"))
    assert warning.startswith("units.ods: format 1 reads units.toml in its place")
    assert refusal(folder(FORMAT_2)) == ["units.ods: .ods is not read; save it as xlsx or CSV"]
    assert load(folder(FORMAT_2, units_csv=TWO_UNITS))[1] == []


def test_many_guesses_do_not_flood_the_log(folder):
    table = "name;radius\n" + "".join(f"u{number};0,5\n" for number in range(30))
    with pytest.warns(ContentWarning) as caught:
        Rules.load(folder("", units_csv=table))
    assert len(caught) == 21 and "10 more warnings" in str(caught[-1].message)
    assert sum(len(each.message.problems) for each in caught) == 30


def test_the_bundled_games_are_in_format_2_and_need_no_heavy_library():
    program = """
import sys
from importlib.resources import files
from tickwright.combat.files import read_folder
for game in ("arena", "moba", "starter", "td"):
    sources = read_folder(files("tickwright") / "games" / game / "content")
    assert (sources.data["format"], sources.problems, sources.warnings) == (2, [], ()), game
print(*{"chardet", "openpyxl", "backports.zstd"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "\n", "")
