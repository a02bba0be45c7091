"""A program: `watchdog.py PARENT_PID COMMAND...` runs a server, and kills it when the parent is gone.

A server normally exits at the end of its input. One that is stuck in a tool never reads that far, and would
outlive the kernel. The watchdog leads a process group of its own, so it ends the server's children too.

Every server waits for this program to start. Importing `subprocess` here would almost double that wait.
"""

import os
import signal
import sys

SECONDS_BETWEEN_LOOKS = 0.2


def end_everything() -> None:
    os.killpg(os.getpid(), signal.SIGKILL)


def watch(parent: int) -> None:
    def look(*_: object) -> None:
        if os.getppid() != parent:
            end_everything()

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN_LOOKS, SECONDS_BETWEEN_LOOKS)


def start(command: list[str]) -> int:
    ignored_by_python = [signal.SIGPIPE, signal.SIGXFSZ]  # the server must not inherit that setting
    try:
        return os.posix_spawnp(command[0], command, os.environ, setsigdef=ignored_by_python)
    except OSError as error:
        sys.exit(f"{error}\nIf it is a script, start the command with the program that runs it.")


def report(status: int) -> None:
    code = os.waitstatus_to_exitcode(status)
    if code > 0:
        print(f"[exit code {code}]", file=sys.stderr)
    elif code < 0:  # a signal ended the server
        print(f"[{signal.strsignal(-code)}]", file=sys.stderr)


def main(parent: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the server gets it too, and we wait for its end
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())  # process.py asks us to stop the server now
    server = start(command)
    try:
        watch(parent)
        os.close(0)  # only the server should hold its input open
        _, status = os.waitpid(server, 0)
        report(status)
    except SystemExit:
        os.kill(server, signal.SIGKILL)
        os.waitpid(server, 0)  # only now is its port free again
    finally:
        end_everything()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
