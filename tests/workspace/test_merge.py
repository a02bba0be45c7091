import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_helpers.workspace import merge
from course_helpers.workspace.cells import base_of


def cell(id, source=None, kind="code", **metadata):
    return {"id": id, "cell_type": kind, "source": source or id, "metadata": metadata}


def cells(words):
    """`a b=B` is the cell a with the text a, and the cell b with the text B."""
    return [cell(*word.split("="), kind="markdown") for word in words.split()]


def merged(was, mine, now):
    return merge.merge_cells(mine, base_of({"cells": was}), now)


def texts(result):
    return " ".join("NOTE" if "course_note" in each["metadata"] else each["source"] for each in result)


@pytest.mark.parametrize(
    "mine, now, expected",
    [
        ("a b=mine c", "a=A b c=C d", "A mine C d"),
        ("a b=mine c", "a b=B c", "a mine NOTE c"),
        ("a b=B c", "a b=B c", "a B c"),
        ("x a b y c z", "n a m b c o", "x n a m b y c z o"),
        ("a c", "a b c=C", "a C"),
        ("a c", "a b=B c", "a NOTE c"),
        ("a joined=bc", "a b=B c", "a bc NOTE"),
        ("a b x c", "a c", "a x c"),
        ("a b=mine c", "a c", "a mine NOTE c"),
        ("a x b c", "c b a", "c b a x"),
        ("c a b", "a=A b c=C d", "C A b d"),
        ("a pasted=b c", "a b=B c", "a B c"),
        ("0=a 1=b 2=c", "a b=B c", "a B c"),
        ("0=a 1=mine 2=c", "a b=B c", "a mine NOTE c"),
        ("a b copy=b c", "a b=B c", "a B b c"),
        ("a b b=twin c", "a b=B c", "a B twin c"),
        ("x y", "a b c", ""),
    ],
)
def test_each_kind_of_change(mine, now, expected):
    assert texts(merged(cells("a b c"), cells(mine), cells(now))) == expected


def test_a_note_lasts_until_it_is_dealt_with_and_is_never_doubled():
    second, third = cells("a b=B"), cells("a=A b=B")
    noted = merged(cells("a b"), cells("a b=mine"), second)
    assert texts(merged(second, noted, third)) == "A mine NOTE"
    assert texts(merged(second, noted[:2], third)) == "A mine"
    assert texts(merged(second, [*second, noted[2]], third)) == "A B"
    noted[2]["source"] = "my thoughts"
    assert merged(second, noted, third)[2] == noted[2]


def test_an_answer_whose_id_was_lost_is_still_the_exercise():
    was, now = [cell("a"), cell("b", exercise="01.x")], [cell("a"), cell("b", "B", exercise="01.x")]
    assert texts(merged(was, [cell("a"), cell("7", "mine", exercise="01.x")], now)) == "a mine NOTE"


def test_the_courses_labels_move_on_unless_the_learner_set_their_own():
    was, now = [cell("a", tags=["old"]), cell("b")], [cell("a", exercise="01.x"), cell("b", tags=["new"])]
    mine = [cell("a", "mine", tags=["old"], scrolled=True), cell("b", tags=["mine"])]
    labels = [each["metadata"] for each in merged(was, mine, now)]
    assert labels == [{"exercise": "01.x", "scrolled": True}, {"tags": ["mine"]}]


@pytest.mark.parametrize(
    "was, mine, now",
    [
        (["x = 1", "x"], ["x = 2", "x"], ["import math\nx = 1\ny = math.e", "result = x + int(y)"]),
        (["import math\nn = math.e", "0"], ["import math\nn = math.e", "result = int(n) * 2"], ["1", "0"]),
        (
            ["a = 1", "0"],
            ["a = 2", "0"],
            ["a = 1\n@staticmethod\ndef f():\n    return a * 2", "result = f()"],
        ),
        (
            ["0", "1"],
            ["'mine'", "1"],
            [
                "import functools as t\nf = t.singledispatch(str)\n@f.register\ndef _(n: int):\n  return n",
                "result = f(4)",
            ],
        ),
        (["0", "1"], ["'mine'", "1"], ["env = {}\nenv['n'] = 4", "result = env['n']"]),
        (["0", "1"], [None, "1"], ["four = 4", "result = four"]),
    ],
)
def test_a_name_that_only_the_other_version_defines_is_carried_over(was, mine, now):
    versions = (
        [cell(str(n), source) for n, source in enumerate(each) if source] for each in (was, mine, now)
    )
    names = {}
    for each in merged(*versions):
        if each["cell_type"] == "code":
            exec(each["source"], names)
    assert names["result"] == 4


@st.composite
def changed(draw, who):
    """The cells 0 to 5 after any changes, additions, deletions and moves."""
    result = [cell(str(n), kind="markdown") for n in range(6)]
    for step in range(draw(st.integers(0, 5))):
        index, kind = (
            draw(st.integers(0, len(result) - 1)),
            draw(st.sampled_from(["edit", "add", "cut", "move"])),
        )
        if kind == "edit":
            result[index]["source"] = f"{who}{step}"
        elif kind == "add":
            result.insert(index, cell(f"{who}{step}", kind="markdown"))
        elif (taken := result.pop(index)) and kind == "move":
            result.insert(draw(st.integers(0, len(result))), taken)
    return result


@given(changed("mine"), changed("course"))
def test_any_two_sets_of_changes_merge_with_nothing_lost(mine, now):
    was, before = cells("0 1 2 3 4 5"), copy.deepcopy([mine, now])
    result = merged(was, mine, now)
    assert [mine, now] == before
    ids, my_ids = [each["id"] for each in result], {each["id"] for each in mine}
    assert len(ids) == len(set(ids))
    typed = {each["id"]: each["source"] for each in mine if each["source"].startswith("mine")}
    shared = my_ids & {each["id"] for each in now}
    if not result:  # the file is left alone
        assert not shared and not typed.keys() & set("012345")
        return
    offered = {each["id"]: each["source"] for each in now if each["id"] in my_ids or "course" in each["id"]}
    assert {each["id"]: each["source"] for each in result if not each["metadata"]} == offered | typed
    for id in typed.keys() & offered.keys():
        if offered[id] != id:
            assert offered[id] in result[ids.index(id) + 1]["source"]
    if again := merged(now, result, now):  # the note for a deleted cell has no cell to stay beside
        assert [it for it in again if not it["metadata"]] == [it for it in result if not it["metadata"]]
        assert sorted(it["source"] for it in again) == sorted(it["source"] for it in result)
    assert again or not shared
    for each in now:
        if each["source"].startswith("course"):
            assert any(each["source"] in other["source"] for other in result)
    assert merged(was, mine, was) == mine
    assert merged(was, was, now) == now


def test_a_starter_never_comes_back_below_an_answer():
    was = [cell("a", "def f(): ...", exercise="01.x"), cell("b")]
    now = [cell("a", "def f(): ...\ndef g(): ...", exercise="01.x"), cell("b")]
    mine = [cell("a", "def f(: 5", exercise="01.x"), cell("x", "f(), g()"), cell("b")]
    assert texts(merged(was, mine, now)) == "def f(: 5 NOTE f(), g() b"


def test_an_answer_with_no_id_and_no_label_is_known_by_its_check():
    was = [cell("a"), cell("b", 'await check("01.x", ...)', exercise="01.x")]
    now = [cell("a"), cell("b", 'await check("01.x", None)', exercise="01.x")]
    mine = [cell("1", "a"), cell("2", "my_own"), cell("3", "await check('01.x', 5)")]
    assert texts(merged(was, mine, now)) == "a my_own await check('01.x', 5) NOTE"
