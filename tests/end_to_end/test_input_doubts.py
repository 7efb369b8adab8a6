"""Where a reading may be wrong, a warning says why. Files that only look alike draw none."""

import numpy as np
import pytest

from stored_graph import cut, refusal, stored_edges, stored_rows

CALLS = [(1001, 1002), (1002, 1003), (1003, 1001), (1004, 1002)]
R_MATRIX = ['"","V1","V2","V3"', '"1",0,1,0', '"2",0,0,1', '"3",1,0,0']
TRIANGLE = ["1,2", "2,3", "3,1"]


def timed(row):
    return [row.format(t=20 + i, u=u, v=v) for i, (u, v) in enumerate(CALLS)]


@pytest.mark.parametrize(
    ("lines", "words", "warning"),
    [
        (["0 1:0.5 2:0.7", "1 2:0.1"], "--format adjlist", "'1:0.5' is read as a node"),
        (["node,neighbors", "0,1,2", "1,2"], "--format adjlist", "--header yes"),
        (R_MATRIX, "", "--format matrix"),
        (["caller,unix_time,callee", *timed("{u},{t},{v}")], "", "named like a value"),
        (["txn,payer,payee", *timed("{t},{u},{v}")], "", "--src-column 2 --dst-column 3"),
        (timed("{t} {u} {v}"), "", "--src-column 2 --dst-column 3"),
        (["(0, 1)\t1", "(1, 2)\t1", "(2, 0)\t1"], "", "holds several numbers"),
        (["<1,2>", "<2,3>", "<3,1>"], "--header no", "punctuation"),
        (["vendor_id,city_id", *TRIANGLE], "", "two kinds"),
        (["users,items", *TRIANGLE], "", "two kinds"),
        (["user_no,item_no", *TRIANGLE], "", "two kinds"),
        (["src,dst,t", "1,2,2021Q1", "2,3,2021Q2"], "--edge-data time=e:t", "as classes"),
        (["employee_id,supervisor_id", *TRIANGLE], "", ""),
        (["[[Paris]]\t[[France]]", "[[Rome]]\t[[Italy]]"], "--header no", ""),
    ],
)
def test_edges(farhop, lines, words, warning):
    cut(farhop, f"--edges {farhop.write('e', lines)} {words}", warning)


@pytest.mark.parametrize("names", [["<=50K", ">50K", "<=50K"], ["3.1.4", "1.10.12", "3.1.4"]])
def test_labels_with_digits_are_classes(farhop, names):
    farhop.write("y", ["id,label", *(f"{i + 1},{name}" for i, name in enumerate(names))])
    cut(farhop, f"--edges {farhop.write('e', TRIANGLE)} --labels y")
    classes = stored_rows(farhop, "y")
    assert classes[1] == classes[3] != classes[2]


def test_a_matrix_names_its_rows_as_its_columns(farhop):
    assert "same names" in refusal(farhop, f"--edges {farhop.write('e', R_MATRIX)} --format matrix")
    farhop.write("e", [line.replace("V", "") for line in R_MATRIX])
    cut(farhop, "--edges e --format matrix")
    assert stored_edges(farhop) == [(1, 2), (2, 3), (3, 1)]


def test_a_table_that_lacks_the_prefix_of_its_nodes(farhop):
    farhop.write("e", ["userId,movieId", "1,1", "2,1", "2,3", "1,3"])
    farhop.write("users", ["id,age", "1,30", "2,40"])
    words = "--edges e --features users --fill-missing"
    cut(farhop, f"{words} --src-prefix user", "give the prefix to the other column")
    cut(farhop, f"{words} --dst-prefix movie")
    assert stored_rows(farhop, "x")["2"] == [40]


def test_a_pattern_without_a_name_is_for_times_and_not_weights(farhop):
    farhop.write("e", ["src,dst,time,weight", "1,2,197002,120001"])
    cut(farhop, "--edges e --edge-data time=e:time --edge-data weight=e:weight --date-format %Y%m")
    [(_, _, time, weight)] = stored_edges(farhop, "time", "weight")
    assert (np.ravel(time)[0], np.ravel(weight)[0]) == (31 * 86400, 120001)


def test_a_word_of_word2vec_may_start_like_a_comment(farhop):
    farhop.write("e", ["a,b"])
    farhop.write("vectors", ["3 2", "a 1 2", "#c 3 4", "b 5 6"])
    cut(farhop, "--edges e --header no --features vectors --id-column 1")
    assert stored_rows(farhop, "x") == {"a": [1, 2], "#c": [3, 4], "b": [5, 6]}
