"""What the sign-in tests share: web apps in threads, the teaching login's tokens, and a person's browser."""

import ast
import importlib
import json
import socket
import sys
import threading
import time
from contextlib import contextmanager
from unittest.mock import patch

import httpx2
import jwt
import uvicorn

from course_helpers.files.course import SERVERS
from servers import teaching_login
from tests.support import NO_CERTIFICATES

API_KEY = "made-up-key"


def server_module(name):
    """The servers import each other by their bare names, as they do in a folder of their own."""
    with patch.object(sys, "path", [str(SERVERS), *sys.path]):
        return importlib.import_module(name)


@contextmanager
def served(make_app):
    """Runs `make_app(url)` in a thread, and gives that URL, which has no path."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(make_app(url), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(10)


@contextmanager
def running_login(login_class=teaching_login.Login):
    login = login_class("")
    with served(lambda url: login.app()) as login.issuer:
        yield login


def signed_token(login, url, key=None, **changes):
    """Ada's token for reading. A claim that is changed to None is left out."""
    claims = {"iss": login.issuer, "aud": url, "sub": "ada", "scope": "tickets:read"}
    claims["exp"] = time.time() + 600
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(claims, key or login.key, "RS256", {"kid": login.key_id})


async def press(person, pages, link, answer="allow"):
    """A person at the teaching login. Each consent page that they see is added to `pages`."""
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False, verify=NO_CERTIFICATES) as browser:
        page = await browser.get(link)
        pages.append(page)
        if "<form" in page.text:  # otherwise the login has already sent the browser back with an error
            await browser.post(page.url, data={"person": person, "answer": answer})


def lesson_cell(words):
    """The source of the one cell of lesson 13 that holds these words."""
    lesson = json.loads((SERVERS.parent / "notebooks" / "13_sign_in.ipynb").read_text("utf-8"))
    sources = ["".join(cell["source"]) for cell in lesson["cells"]]
    [source] = [source for source in sources if words in source]
    return source


def table_in(markdown):
    """The rows of a Markdown table, without its header, as lists of texts."""
    lines = [line for line in markdown.splitlines() if line.startswith("|")]
    return [[text.strip(" `") for text in line.strip("|").split("|")] for line in lines[2:]]


async def run_cell(source, **names):
    """Runs a cell here, with no kernel. `names` are what the earlier cells define. Returns all names."""
    running = eval(compile(source, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if running is not None:
        await running
    return names
