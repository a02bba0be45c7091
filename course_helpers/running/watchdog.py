"""A program: `watchdog.py PARENT_PID COMMAND...` runs a server, and kills it when the parent is gone.

A server normally exits at the end of its input. One that is stuck in a tool never reads that far, and would
outlive the kernel. The watchdog leads a process group of its own, so it ends the server's children too.
"""

import os
import signal
import subprocess
import sys
import threading
import time


def watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(parent: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the server gets it too, and we wait for its end
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())  # process.py asks us to stop the server now
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{error}\nIf it is a script, start the command with the program that runs it.")
    threading.Thread(target=watch, args=(parent,), daemon=True).start()
    os.close(0)  # only the server should hold its input open
    try:
        code = server.wait()
        if code > 0:
            print(f"[exit code {code}]", file=sys.stderr)
        elif code < 0:  # a signal ended it
            print(f"[{signal.strsignal(-code)}]", file=sys.stderr)
    finally:
        server.kill()
        server.wait()  # only now is its port free again
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
