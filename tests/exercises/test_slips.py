"""Slips in an answer's text: each kind is found, and sound code is left alone."""

import pytest

from course_helpers.exercises import check
from course_helpers.exercises.catalog import LESSONS, exercises_of
from course_helpers.exercises.slips import slip_in

SOLUTION = 'class P:\n team: str\nsend(f"tickets://ticket/{id}", "accept", "Content-Type")'


@pytest.mark.parametrize(
    "source, words",
    [
        ('def f(id):\n raise E("No note {id}.")', 'raise E("No note {id}.")\nThe braces'),
        ("mine = MCPServer('x')\n@mcp.tool()\ndef f(): ...", "adds it to mcp, and the server here is mine"),
        ("for it in them:\n keep(it)\n return kept", "return kept\nThis return is inside the loop"),
        ("if x < 0:\n ToolError('No.')", "Put raise before it"),
        ("def f(m):\n m['a'] == 1", "compares with =="),
        ("name.replace('.', '_')", "throws it away"),
        ("HERE = Path('__file__').parent", "Leave out the quotes"),
        ("if login.isalpha: go()", "Write isalpha()"),
        ("answer.action == 'accepted'", "Did you mean 'accept'?"),
        ("send(f'tickets://tickets/{id}')", "Did you mean 'tickets://ticket/'?"),
        ("class Person:\n teams: str", "Did you mean 'team'?"),
    ],
)
def test_a_slip_is_shown_with_its_line(source, words):
    assert words in slip_in(source, SOLUTION)


@pytest.mark.parametrize(
    "source",
    [
        '@mcp.resource("tables://{n}")\ndef f(n):\n "Serves {n}."\n return f"{n}"',
        'def f(n):\n return "{n}".format(n=n)',
        "for it in them:\n if bad(it): continue\n return it",
        "sorted(names, key=str.lower)",
        "action in ('accept', 'accepted')",
        "headers['content-type']",
        "def broken(",
        "f(1) == 2",
    ],
)
def test_sound_code_has_no_slip(source):
    assert slip_in(source, SOLUTION) == ""


@pytest.mark.parametrize("lesson", LESSONS)
def test_no_solution_has_a_slip(lesson):
    assert [it.name for it in exercises_of(lesson) if slip_in(it.solution, it.solution)] == []


@pytest.mark.anyio
async def test_a_slip_in_a_saved_file_reaches_the_feedback(home, capsys):
    source = "def motto():\r\n    ValueError('No.')\r\n"
    (home / "motto.py").write_bytes(source.encode("utf-8-sig"))
    await check("05.folder", home / "motto.py")
    assert "Put raise before it" in capsys.readouterr().out
