"""The check of 15.page. Python cannot run JavaScript, so the check reads the page and never runs it.

It refuses only what the text proves to be wrong. The lesson shows the page, so the learner sees the rest.
"""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from course_helpers.exercises.grading import NotYet, near_miss

STRING = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`)"""
COMMENT = r"//[^\n]*|/\*.*?\*/"
QUOTE = r"""["'`]"""
BRIDGE_NAMES = ("start", "callTool", "send", "request", "waiting", "lastId", "errorResult")
WRITES_HTML = re.compile(r"\b(?:innerHTML|outerHTML|insertAdjacentHTML|document\.write)\b")
WRITES_TEXT = re.compile(r"\b(?:textContent|innerText|createTextNode|append|replaceChildren|value)\b")
FINDS_ID = re.compile(rf"(?:querySelector\(\s*{QUOTE}#|getElementById\(\s*{QUOTE})([#\w-]+){QUOTE}\s*\)")
CALLS_TOOL = re.compile(rf"\bcallTool\(\s*{QUOTE}(\w+){QUOTE}")


@dataclass
class Page:
    script: str = ""  # all the JavaScript, with no comments
    tags: set[str] = field(default_factory=set)
    ids: set[str] = field(default_factory=set)
    loads_a_script: bool = False


class PageReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self.is_in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.is_in_script = tag == "script"
        self.page.tags.add(tag)
        for name, value in attrs:
            if name == "id":
                self.page.ids.add(str(value))
            elif name == "type":  # <input type="button"> is a button too
                self.page.tags.add(str(value))
            elif name.startswith("on"):
                self.page.script += f"\n{name} = {value}\n"
            elif name == "src" and tag == "script":
                self.page.loads_a_script = True

    def handle_endtag(self, tag: str) -> None:
        self.is_in_script = False

    def handle_data(self, data: str) -> None:
        if self.is_in_script:
            self.page.script += without_comments(data) + "\n"


def without_comments(script: str) -> str:
    """The pattern also matches strings, and keeps them, because a // in a string starts no comment."""
    return re.sub(f"({STRING})|{COMMENT}", lambda found: found[1] or "", script, flags=re.DOTALL)


def check_page(body: str) -> None:
    if not isinstance(body, str):
        raise NotYet("Give the check MY_BODY, which is the text of your page.")
    reader = PageReader()
    reader.feed(body)
    if reader.is_in_script:
        raise NotYet("The script has no end, so the browser does not run it. Add </script> after it.")

    _check_the_start(reader.page)
    _check_the_elements(reader.page)
    _check_the_drawing(reader.page.script)
    _check_the_button(reader.page)


def _has_word(script: str, word: str) -> bool:
    return re.search(rf"\b{word}\b", script) is not None


def _check_the_start(page: Page) -> None:
    if page.loads_a_script:
        raise NotYet("The sandbox does not load a script from src. Put the script into the page itself.")
    for name in BRIDGE_NAMES:
        if re.search(rf"(?m)^(?:const|let|var|(?:async )?function)\s+{name}\b", page.script):
            raise NotYet(f"The bridge already uses the name {name}. Choose another name in your script.")
    if not re.search(r"\bstart\s*\(\s*[^\s)]", page.script):
        raise NotYet("The page never connects to the host. Call start(draw) at the end of your script.")
    if re.search(r"\bstart\s*\(\s*\w+\(\s*\)\s*\)", page.script):
        raise NotYet("Give start the function itself, as in start(draw). The bridge calls the function.")


def _check_the_elements(page: Page) -> None:
    if re.search(r"\.id\s*=[^=]|\bsetAttribute\b", page.script):
        return  # the script may make elements with other ids
    for id in FINDS_ID.findall(page.script):
        if id not in page.ids:
            mistake = f'The script looks for an element with id="{id}", but the HTML has no such element.'
            raise NotYet(f"{mistake} {near_miss(id, page.ids)}".strip())


def _check_the_drawing(script: str) -> None:
    unsafe = WRITES_HTML.search(script)
    if unsafe:
        raise NotYet(
            f"The script uses {unsafe[0]}, which reads text as HTML. Other people write the tickets, "
            "so a title could run code in your page. Use textContent."
        )
    if _has_word(script, "structured_content"):
        raise NotYet("structured_content is the name in Python. In JavaScript, write structuredContent.")
    if not _has_word(script, "structuredContent"):
        raise NotYet("The script does not read the ticket, which is in result.structuredContent.")
    for name in ("title", "status", "description"):
        if not _may_read(script, name):
            raise NotYet(f"The script does not read the ticket's {name}. Show ticket.{name} on the page.")
    if not WRITES_TEXT.search(script):
        raise NotYet("The script puts no text on the page. Set the textContent of an element.")
    if not _has_word(script, "isError"):
        raise NotYet("The script does not look for an error. If result.isError, show the error's text.")


def _may_read(script: str, name: str) -> bool:
    as_attribute = rf"\.{name}\b"
    as_key = rf"[\[,]\s*{QUOTE}{name}{QUOTE}\s*[\],]"  # ticket["title"], or a list of the keys
    unpacked = rf"\{{[^{{}}]*\b{name}\b[^{{}}]*\}}\s*(?:=|\)\s*(?:=>|\{{))"  # const {id, title} = ticket
    return re.search(f"{as_attribute}|{as_key}|{unpacked}", script) is not None


def _check_the_button(page: Page) -> None:
    script = page.script
    if "button" not in page.tags and not re.search(rf"\(.*{QUOTE}button{QUOTE}", script):
        raise NotYet("The page has no button. Add a <button> element to the HTML.")
    if not re.search(rf"\bonclick\b|{QUOTE}click{QUOTE}", script):
        raise NotYet("Nothing happens when the button is pressed. Set its onclick, in small letters.")
    if not _has_word(script, "callTool"):
        raise NotYet('The script calls no tool. Use callTool("set_status", {...}).')
    if not _has_word(script, "set_status"):
        called = ", ".join(CALLS_TOOL.findall(script))
        raise NotYet("The button must call the tool set_status.", expected="set_status", actual=called)
    if not _has_word(script, "ticket_id"):
        raise NotYet("set_status needs the argument ticket_id, and the script does not give it.")
    if re.search(rf"\bticket_id{QUOTE}?\s*:\s*{QUOTE}?\d", script):
        raise NotYet("The button always changes the same ticket. Take the id from the tool's result.")
    if not re.search(f"{QUOTE}in_progress{QUOTE}", script):
        raise NotYet('The new status must be the string "in_progress".')
    if not _has_word(script, "await") and not _has_word(script, "then"):
        raise NotYet("The script does not wait for the tool's result. Put await before callTool.")
