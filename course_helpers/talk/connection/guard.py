"""A program: `guard.py PARENT_PID COMMAND...` runs a server, and kills it when the parent is gone.

A server normally exits at the end of its input. One that is stuck in a tool never reads that far, and
would outlive the kernel. The guard leads a process group of its own, so it ends the server's children too.
"""

import os
import signal
import subprocess
import sys
import threading
import time


def guarded(command: list[str]) -> list[str]:
    """`command` under the guard. Start it in a new session, as the SDK does."""
    if sys.platform == "win32":  # there the SDK puts the server in a job object, which does the same
        return command
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def kill_guarded(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGKILL)


if sys.platform != "win32":

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.killpg(os.getpid(), signal.SIGKILL)

    def main(parent: int, command: list[str]) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)  # the server gets it too: stay to collect it
        try:
            server = subprocess.Popen(command)
        except OSError as error:
            sys.exit(str(error))
        threading.Thread(target=watch, args=(parent,), daemon=True).start()
        os.close(0)
        if code := server.wait():
            print(f"[exit code {code}]" if code > 0 else f"[{signal.strsignal(-code)}]", file=sys.stderr)
        os.killpg(os.getpid(), signal.SIGKILL)

    if __name__ == "__main__":
        main(int(sys.argv[1]), sys.argv[2:])
