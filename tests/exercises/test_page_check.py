"""The check of 15.page, on edits of the solution. tests/browser/test_board.py runs the solution itself."""

import pytest

from course_helpers.exercises.catalog import find
from course_helpers.exercises.grading import NotYet
from course_helpers.exercises.page_check import check_page

SOLUTION = find("15.page").solution.split('"""')[1]
CALL = 'await callTool("set_status", {ticket_id: ticket.id, status: "in_progress"})'
SHORT_PAGE = """
<pre></pre><input type="button" value="Go" onclick="go()">
<script>
let shown;
const go = () => callTool('set_status', {'ticket_id': shown, 'status': 'in_progress'}).then(show);
function show({isError, content, structuredContent}) {
  const box = document.querySelector('pre');
  if (isError) return box.append(content[0].text);
  const {id, title, status, description} = structuredContent;
  shown = id;
  box.innerText = [title, status, description].join(' // ');
}
start(show);
</script>"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</script>", "", "Add </script>"),
        ("<script>", '<script src="library.js"></script><script>', "does not load a script"),
        ("const button =", "const start =", "already uses the name start"),
        ("start(draw);", "// start(draw);", "never connects"),
        ("start(draw);", "start();", "never connects"),
        ("start(draw);", "start(draw());", "the function itself"),
        ('"#begin"', '"#began"', 'id="began"'),
        ('querySelector("#note")', 'getElementById("#note")', "no such element"),
        ("description.textContent", "description.innerHTML", "uses innerHTML"),
        ("structuredContent", "structured_content", "the name in Python"),
        ("ticket.title", '"A ticket"', "ticket's title"),
        ("${ticket.status}", "open", "ticket's status"),
        ("ticket.description", "ticket.text", "ticket's description"),
        ("textContent", "textcontent", "puts no text"),
        ("result.isError", "result.is_error", "look for an error"),
        ('<button id="begin">Start work</button>', '<p id="begin"></p>', "no button"),
        ("onclick", "onClick", "in small letters"),
        (CALL, "result", "calls no tool"),
        ('"set_status"', '"close_ticket"', "must call the tool set_status"),
        ("ticket_id:", "id:", "needs the argument ticket_id"),
        ("ticket.id", "1012", "always changes the same ticket"),
        ("in_progress", "in progress", 'must be the string "in_progress"'),
        ("await ", "", "does not wait"),
    ],
)
def test_a_mistake_is_named(old, new, words):
    assert old in SOLUTION
    with pytest.raises(NotYet) as verdict:
        check_page(SOLUTION.replace(old, new))
    assert words in str(verdict.value)


@pytest.mark.parametrize(
    "page",
    [
        SOLUTION,
        SHORT_PAGE,
        SOLUTION.replace('"', "'"),
        SOLUTION.replace("\n", "\r\n"),
        SOLUTION.replace("start(draw);", "start((result) => draw(result));  // never innerHTML"),
        SOLUTION.replace("ticket.title", 'ticket["title"]'),
        SOLUTION.replace('querySelector("#note")', 'getElementById("note")'),
    ],
)
def test_a_right_page_passes(page):
    assert check_page(page) is None
