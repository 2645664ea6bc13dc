import io
import zipfile
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.content import workbook, write_files
from tickwright.combat import ContentError, Definition, Rules
from tickwright.combat.files import Cell, read_folder, read_toml

CLEAN = 'name,stats.max_hp,speed,tags\ngrunt,1200,0.8,"a, b"\nogre,90,1.25,\n'
UNITS = {
    "grunt": {"stats": {"max_hp": "1200"}, "speed": "0.8", "tags": "a, b"},
    "ogre": {"stats": {"max_hp": "90"}, "speed": "1.25"},
}


@pytest.fixture
def read(tmp_path):
    def read(files):
        write_files(tmp_path, files)
        return read_folder(tmp_path)

    return read


def problems(sources):
    return "\n".join(map(str, sources.problems))


def repacked(data, change):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved, "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet2" in name else old.read(name))
    return saved.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        "name;stats.max_hp;speed;tags\ngrunt;1.200;0,8;a, b\nogre;90;1,25;\n",
        "sep=;\nname;stats.max_hp;speed;tags\ngrunt;1\u202f200;0,8;a, b\nogre;90;1,25\n",
        'name,stats.max_hp,speed,tags\ngrunt,1200,"0,8","a, b"\nogre,90,"1,25"\n',
        "name\tstats.max_hp\tspeed\ttags\ngrunt\t1,200\t0.8\ta, b\nogre\t90\t1.25\n",
        'Units; v2\n\n,Name ,Stats.Max HP,SPEED,Tags,# why\n,,\n,GRUNT,1.2E+03, 0.8,"a, b" ,x\n'
        "# Bosses\n,Ogre,90,1.2500000000000002,,,,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, saved):
    sources = read({"Units.CSV": saved})
    assert (problems(sources), sources.data) == ("", {"units": UNITS})
    assert type(sources.data["units"]["ogre"]["speed"]) is Cell


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("哥布林", "gbk"),
        ("弓", "gbk"),
        ("ゴブリンの王", "shift_jis"),
        ("Größe", "cp1252"),
        ("Épée à feu", "cp1252"),
        ("弓", "utf-8"),
    ],
)
def test_text_in_a_legacy_encoding(read, title, encoding):
    sources = read({"units.csv": f"name,title\na,{title}\n".encode(encoding)})
    assert sources.data == {"units": {"a": {"title": title}}}


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["10,20,30", "80,120", "1,2"], ["10,20,30", "80,120", "1,2"]),
        (",", ["1,000,000", "250,500", "1,234.5"], ["1000000", "250500", "1234.5"]),
        (";", ["1,5; 2,5", "12,5 %", "\u22121.234,5"], ["1.5, 2.5", "12.5%", "-1234.5"]),
        (";", ["0.5", "1.250", "1.2.3"], ["0.5", "1.250", "1.2.3"]),
    ],
)
def test_lists_and_numbers_are_told_apart(read, delimiter, cells, expected):
    rows = "".join(f'u{n}{delimiter}"{cell}"\n' for n, cell in enumerate(cells))
    sources = read({"units.csv": f"name{delimiter}v\n{rows}"})
    assert [each["v"] for each in sources.data["units"].values()] == expected


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("name;hp\na;1.200", "row 2, hp: 1.200 may be 1200 or a fraction"),
        ("name;hp\na;1,200", "row 2, hp: the comma in 1,200 is ambiguous"),
        ("name;hp\na;1.5\nb;2,5", "row 3, hp: the comma in 2,5 is ambiguous"),
        ('name,hp\na,"100,200"', "write 100200 or, for a list, 100, 200"),
        ("name,hp\na,1,5", "row 2: '5' is under no header"),
        ("name,hp\n,5", "row 2: this row has values but no name"),
        ("name,hp\na,1\n\nA,2", "row 4: 'a' is already defined at units.csv, row 2"),
        ("name,hp,HP\na,1,2", "row 1, hp: two columns"),
        ("name,s,s.hp\na,1,2", "row 2, s.hp: this row gives the field both"),
        ("name,hp\na,#REF!", "row 2, hp: its formula gives the error #REF!"),
        ('name,hp\na,"1\nb,2', "row 2: this is not valid CSV"),
        ("title,name\n#1 Fan,a", "row 2, title: to make this row a note, put # before its name"),
        ("name,title\na,Axe\0\n", "units.csv, line 2: it has a NUL character"),
        ("id,hp\na,1", "no header has a column called 'name'"),
        pytest.param("name" + ",a" * 300, "at most 256 columns", id="columns"),
        pytest.param("name\n" + "a\n" * 20_001, "at most 20,000 rows", id="rows"),
        pytest.param(b"a" * (9 << 20), "limit of 8 MB", id="bytes"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(read, saved, expected):
    assert expected in problems(read({"units.csv": saved}))


@pytest.mark.parametrize(
    ("saved", "names"),
    [
        ("name,hp\na,1\nb,2\nTotal:,3", "a b"),
        ("name,hp\na,1\nb,2\nsum,4", "a b sum"),
        ("name,hp\na,1\n#b,2", "a"),
        (",name\n#,a\n,b", "b"),
        ("notes,name\n# too strong?,a\n# Bosses\n,#b", "a"),
    ],
)
def test_only_notes_and_true_totals_are_left_out(read, saved, names):
    sources = read({"units.csv": saved})
    assert (problems(sources), list(sources.data["units"])) == ("", names.split())


def test_a_field_named_like_a_column_of_notes_is_kept(tmp_path):
    class Chime(Definition):
        note: str = "C"

    (tmp_path / "chimes.csv").write_text("name,note,comment\nbell,G,too shrill")
    assert Rules.load(tmp_path, sections={"chimes": Chime}).library(Chime)["bell"].note == "G"


def test_definitions_in_json_are_not_passed_over(read):
    sources = read({"units.json": '{"grunt": {}}', "tiles.json": '{"type": "tileset"}'})
    assert problems(sources).startswith("units.json: this JSON is not from Tiled")
    assert len(sources.problems) == 1


def test_a_later_format_is_named_rather_than_each_thing_that_is_new_in_it(tmp_path):
    (tmp_path / "a.toml").write_text("format = 3\n[units.grunt]\nwings = 2")
    with pytest.raises(ContentError, match=r"^a.toml, line 1, format: it has format 3; .* 2$"):
        Rules.load(tmp_path)


def test_a_workbook(read):
    def change(sheet):
        sheet["C3"].number_format = "0%"
        sheet.merge_cells("D3:D4")

    rows = [["Items"], ["Name", "Cost", "Haste", "Slot"], ["axe", "=2*3", 0.07, True]]
    rows += [["bow", 0.1 + 0.2, 1.125], ["cap", "=1+1", date(2020, 1, 2)]]
    sheets = {"Read me": [["Hello"]], "#work": [[1, 2]], "Items": rows}
    saved = workbook(sheets, change)
    sources = read({"book.xlsx": saved, "~$book.xlsx": b"lock"})
    assert sources.data["items"]["axe"] == {"haste": "7%", "slot": "true"}
    assert sources.data["items"]["bow"] == {"cost": "0.3", "haste": "1.125", "slot": "true"}
    assert "book.xlsx, sheet Items, row 5, cost: its formula has no saved" in problems(sources)
    assert "row 5, haste: the spreadsheet made this the date" in problems(sources)
    assert len(sources.problems) == 3


def test_a_formula_gives_its_saved_result_and_an_unnamed_sheet_takes_the_file_name(read):
    saved = workbook({"Sheet1": [["name", "cost"], ["axe", "=2*3"]]})
    cached = repacked(saved, lambda xml: xml.replace(b"</f>", b"</f><v>6</v>"))
    assert read({"items.xlsx": cached}).data == {"items": {"axe": {"cost": "6"}}}
    swollen = repacked(saved, lambda xml: xml + b" " * (33 << 20))
    assert "unpacks to more than" in problems(read({"items.xlsx": swollen}))
    assert "not an xlsx workbook" in problems(read({"items.xlsx": cached[:-99]}))


RULES = """\
tags = ["fire"]  # [not a table]
[skills.fireball]
text = '''
cooldown = "no"
'''
cooldown = 1.5
"on hit" = [
    { damage = 5 },  # ]
    { buff.id = "burn", times = [1,
        2] }
]
[[skills.fireball.steps]]
[[skills.fireball.steps]]
delay = 2
[units.grunt]
stats.armour = 3
"""


def test_files_merge_and_every_value_knows_its_place(read):
    files = {"a.toml": '\ntags = [\n"ice"]', "b/skills.toml": RULES.encode("utf-16")}
    skipped = dict.fromkeys([".a.toml", "a.toml~", "a.toml.bak", "#a.csv", "icon.png"], "=")
    sources = read({**files, **skipped, "units.csv": CLEAN})
    assert not sources.problems and sources.data["tags"] == ["ice", "fire"]
    assert sources.data["skills"]["fireball"]["cooldown"] == Decimal("1.5")
    assert sources.data["units"]["grunt"]["stats"] == {"armour": 3, "max_hp": "1200"}
    lines = {("cooldown",): 6, ("on hit", 1, "times", 1): 10, ("steps", 1, "delay"): 14, ("x",): 2}
    for path, line in lines.items():
        assert f"b/skills.toml, line {line}, skills." in sources.place(
            ("skills", "fireball", *path)
        )
    assert sources.place(("tags", 0)) == "a.toml, line 3, tags[0]"
    assert sources.place(("tags", 1)) == "b/skills.toml, line 1, tags[1]"
    assert sources.place(("units", "grunt", "stats", "max_hp")) == "units.csv, row 2, stats.max_hp"
    assert sources.place(("units", "ogre", "absent")) == "units.csv, row 3, absent"


def test_every_problem_is_found_at_once(read, tmp_path):
    files = {"a.toml": "[units.ogre]\nspeed = 1", "b.toml": "[units.ogre]", "c.toml": "\nx =\xa01"}
    sources = read({**files, "d.toml": "a." * 99 + "b = 1", "e.xls": "", "units.csv": CLEAN})
    assert problems(sources).splitlines() == [
        "b.toml, line 1, units.ogre: 'ogre' is already defined at a.toml, line 1, units.ogre",
        "c.toml, line 2: this is not valid TOML: Invalid value; the line has a no-break space",
        "d.toml, line 1: this is nested more than 32 deep",
        "e.xls: .xls is not read; save it as xlsx or CSV",
        "units.csv, row 3, speed: this is already given at a.toml, line 2, units.ogre.speed",
    ]
    assert "cannot be read: No such file" in problems(read_folder(tmp_path / "absent"))


def test_a_folder_of_too_many_files_is_refused(read, monkeypatch):
    monkeypatch.setattr("tickwright.combat.files.folder.MAX_FILES", 2)
    assert "limit of 2 files" in problems(read(dict.fromkeys(["a.csv", "b.csv", "c/d.csv"], "")))


@given(
    st.lists(st.tuples(st.integers(0, len(RULES)), st.sampled_from("[]{}=,.\"'\n#a")), max_size=6)
)
def test_mangled_toml_gives_data_or_a_problem(edits):
    text = RULES
    for at, character in edits:
        text = text[:at] + character + text[at + 1 :]
    sources = read_toml(text, "x.toml")
    assert bool(sources.data) != bool(sources.problems)
