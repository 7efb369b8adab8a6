"""Three tables, saved in the ways that people save them, give the same graph or name the cause."""

import re
import unicodedata

import pytest

from stored_graph import cut, refusal, stored_edges, stored_rows

TABLES = {
    "e": "src,dst,date,weight\n1,2,2021-01-05,0.5\n2,3,2021-02-14,1250.75\n3,4,2022-12-25,2.5\n",
    "x": "id,age,score\n1,34,-0.5\n2,28,1250.25\n3,45,0.75\n4,52,2.5\n",
    "y": "id,label\n1,Théorie\n2,Neural Nets\n3,Écologie\n4,Théorie\n",
}
WORDS = "--edges e --edge-data time=e:date --edge-data weight=e:weight --features x --labels y"
EDGES = [(1, 2, 1609804800, 0.5), (2, 3, 1613260800, 1250.75), (3, 4, 1671926400, 2.5)]
X = {1: [34, -0.5], 2: [28, 1250.25], 3: [45, 0.75], 4: [52, 2.5]}
Y = {1: 1, 2: 0, 3: 2, 4: 1}


def save(farhop, **changed):
    for name, text in (TABLES | changed).items():
        (farhop.folder / name).write_bytes(text.encode())


def assert_right_graph(farhop, words=WORDS):
    cut(farhop, words)
    assert stored_edges(farhop, "time", "weight") == EDGES
    assert (stored_rows(farhop, "x"), stored_rows(farhop, "y")) == (X, Y)


def with_second_line(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def reversed_columns(text):
    return "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines())


SAME = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "empty rows": lambda text: with_second_line(text, "  ") + ",,\n\n",
    "title": lambda text: "Export of 5 May\n\n" + text,
    "names of groups": lambda text: "Values" + "," * text.split()[0].count(",") + "\n" + text,
    "capitals": lambda text: re.sub("^.*", lambda header: header[0].upper(), text),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "commas at the end": lambda text: text.replace("\n", ",\n"),
    "quotes": lambda text: re.sub("[^,\n]+", r'"\g<0>"', text),
    "decimal commas": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "ids as floats": lambda text: re.sub(r"(?m)^\d", r"\g<0>.0", text),
}


@pytest.mark.parametrize("change", SAME)
def test_the_same_graph(farhop, change):
    save(farhop, **{name: SAME[change](text) for name, text in TABLES.items()})
    assert_right_graph(farhop)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        *((name, f"```csv\n{text}```\n", "Markdown") for name, text in TABLES.items()),
        ("e", with_second_line(TABLES["e"], "-,-,,-"), "gives units"),
        ("e", with_second_line(TABLES["e"], "id,id,day,kg"), "gives units"),
        ("x", with_second_line(TABLES["x"], ",years,-"), "gives units"),
        ("x", with_second_line(TABLES["x"], "no.,years,points"), "gives units"),
        ("e", TABLES["e"].replace("2021-01-05", "5.1.2021"), "--date-format"),
        ("e", TABLES["e"].replace("1250.75", '"1,250.75"'), "thousands"),
        ("x", TABLES["x"].replace("-0.5", "(0.5)"), "'(0.5)' is no number"),
        ("y", re.sub(",.*", "", TABLES["y"]), "only a column of ids"),
        ("x", TABLES["x"] + "Total,159,1253\n", "'Total'"),
    ],
    ids=lambda value: value[:12],
)
def test_the_cause_is_named(farhop, name, text, cause):
    save(farhop, **{name: text})
    assert cause in refusal(farhop, WORDS)
    save(farhop)
    assert_right_graph(farhop)


def test_one_bad_value_is_no_row_of_units(farhop):
    save(farhop, x=TABLES["x"].replace("34", "old"))
    assert "units" not in refusal(farhop, WORDS)


def test_features_follow_the_files_order_which_is_shown(farhop):
    save(farhop, **{name: reversed_columns(text) for name, text in TABLES.items()})
    said = farhop.run("partition", *WORDS.split(), parts=1, out="graph").stderr
    assert "2 columns, in the order 'score', 'age'\n" in said
    assert stored_rows(farhop, "x") == {node: row[::-1] for node, row in X.items()}
    assert_right_graph(farhop, WORDS.replace("--features x", "--features x:age,score"))


def test_many_columns_are_shown_in_part(farhop):
    save(farhop, x="\n".join(f"{node}" + ",0.5" * 30 for node in X))
    said = farhop.run("partition", *WORDS.split(), id_column=1, parts=1, out="graph").stderr
    assert "30 columns, in the order 2, 3, 4, " in said
    assert ", 20, ..., 31\n" in said


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("4,Théorie", "4,The\u0301orie"),
        ("Écologie", "E\u0301cologie"),
        ("Neural", "Ｎｅｕｒａｌ"),
        ("Neural Nets", "Neural\u00a0Nets"),
    ],
)
def test_a_class_in_another_unicode_form(farhop, usual, other):
    text = TABLES["y"].replace(usual, other)
    save(farhop, y=text)
    form = re.search(r"normalize\('(\w+)'", cut(farhop, WORDS, "another class"))[1]
    cut(farhop, f"{WORDS} --classes y")
    assert other.removeprefix("4,") in " ".join(farhop.info("graph")["tensors"]["y"]["class_names"])
    save(farhop, y=unicodedata.normalize(form, text))
    assert_right_graph(farhop)


@pytest.mark.parametrize("name", ["Тайна", "理论（一）", "がくもん", "이론", "सिद्धांत"])
def test_classes_in_other_scripts_draw_a_warning_only_if_decomposed(farhop, name):
    save(farhop, y=TABLES["y"].replace("Écologie", name))
    assert_right_graph(farhop)
    if (decomposed := unicodedata.normalize("NFD", name)) != name:
        save(farhop, y=TABLES["y"].replace("Écologie", decomposed))
        cut(farhop, WORDS, "separate accents")
