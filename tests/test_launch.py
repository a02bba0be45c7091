import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_helpers.running.diagnosis import known_fix
from course_helpers.running.launch import Launch, server_command
from course_helpers.running.log import LOG_BYTES
from course_helpers.running.process import Process
from tests.support import eventually, is_gone


@pytest.mark.parametrize(
    "typed",
    ["my café/srv.py", " my café/srv.py ", '"my café/srv.py"', 'python "my café/srv.py"', "~/my café/srv.py"],
)
def test_a_script_runs_on_this_interpreter_however_it_is_typed(typed, home):
    (script := home / "my café" / "srv.py").parent.mkdir()
    script.touch()
    interpreter, path = server_command(typed)
    assert interpreter == sys.executable and script.samefile(path)


@pytest.mark.skipif(sys.platform == "win32", reason="shlex.join quotes for a POSIX shell")
@given(st.lists(st.text("ab é'\"\\#$;*=-", max_size=6), max_size=4))
def test_arguments_survive_quoting(words):
    assert server_command(shlex.join(["python", "-m", *words])) == [sys.executable, "-m", *words]


def test_a_flood_never_blocks_the_server_and_only_its_end_is_kept():
    code = "import sys\nfor n in range(5000): print(n, 'x' * 999, file=sys.stderr)"
    process = Process(Launch([sys.executable, "-c", code]))
    process.popen.wait()
    process.stop()
    assert len(process.log.text()) <= LOG_BYTES and process.log.text().splitlines()[-1].startswith("4999 ")


def test_a_stuck_server_ends_when_its_parent_is_killed():
    stuck = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    code = (
        "import sys; from course_helpers.running.launch import Launch\n"
        "from course_helpers.running.process import Process\n"
        f"server = Process(Launch([sys.executable, '-c', {stuck!r}]), pipes=True)\n"
        "print(int(server.popen.stdout.readline()), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    eventually(lambda: is_gone(pid))


def log_of(*command):
    process = Process(Launch(list(command)))
    process.popen.wait()
    process.stop()
    return process.log.text()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no watchdog")
@pytest.mark.parametrize(
    "script, logged",
    [
        ("#!/bin/sh\nexit 3", "[exit code 3]"),
        ("#!/bin/sh\nkill -PIPE $$", "[Broken pipe"),  # Python ignores this signal, and a server must not
        ("print('This file names no program to run it.')", "start the command with the program that runs it"),
    ],
)
def test_the_log_says_how_a_program_ended(home, script, logged):
    program = home / "server"
    program.write_text(script)
    program.chmod(0o755)
    assert logged in log_of(str(program))


@pytest.fixture
def own_python(home, monkeypatch):
    """The user has activated an environment of their own, in a terminal."""
    python = home / "venv" / "bin" / ("python.exe" if sys.platform == "win32" else "python")
    python.parent.mkdir(parents=True)
    python.touch(0o755)
    (home / "x.py").touch()
    monkeypatch.setenv("VIRTUAL_ENV", str(home / "venv"))
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    return python


def test_a_bare_python_is_the_users_own_in_a_terminal_but_not_in_a_notebook(own_python, monkeypatch):
    assert own_python.samefile(server_command("python x.py")[0])
    assert server_command("x.py")[0] == sys.executable
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    assert server_command("python x.py")[0] == sys.executable


@pytest.mark.parametrize("name, is_chosen", [("base", False), ("shop", True)])
def test_only_a_conda_environment_that_the_user_chose_counts(own_python, monkeypatch, name, is_chosen):
    monkeypatch.setenv("CONDA_PREFIX", os.environ["VIRTUAL_ENV"])
    monkeypatch.setenv("CONDA_DEFAULT_ENV", name)
    monkeypatch.delenv("VIRTUAL_ENV")
    assert own_python.samefile(server_command("python x.py")[0]) == is_chosen


@pytest.mark.parametrize("typed", ["python x.py", "x.py"])
def test_a_missing_package_is_reported_with_the_python_that_ran(own_python, typed):
    launch = Launch(server_command(typed))
    fix = known_fix(launch, "ModuleNotFoundError: No module named 'shop'")
    assert launch.command[0] in fix
    assert "%pip" not in fix
