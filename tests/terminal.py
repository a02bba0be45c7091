"""A program on a pseudo-terminal, with a person who waits for each question before answering it."""

import os
import signal
import subprocess

import psutil

from tests.support import eventually

CTRL_C = object()


def press_ctrl_c(process):
    """Python misses a signal between showing a prompt and reading the answer. No person is that quick."""
    program = psutil.Process(process.pid)
    eventually(lambda: program.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE))
    process.send_signal(signal.SIGINT)


def converse(command, dialogue, typed_ahead="", **options):
    """Type each answer once its question shows. Gives all that was shown, and the exit code."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed_ahead.encode())
    with subprocess.Popen(
        command,
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
        **options,
    ) as process:
        try:
            shown, read = b"", 0
            for question, answer in dialogue:
                while question.encode() not in shown[read:]:
                    assert (more := process.stdout.read1()), shown.decode()
                    shown += more
                read = shown.index(question.encode(), read) + len(question)
                if answer is CTRL_C:
                    press_ctrl_c(process)
                else:
                    os.write(keyboard, f"{answer}\n".encode())
            shown += process.communicate(timeout=120)[0]
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    return shown.decode(), process.returncode
