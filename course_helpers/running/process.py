"""A running server that the SDK does not manage for us: one that is served, checked, or the local model."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from course_helpers.running.launch import Launch
from course_helpers.running.log import Log

STOP_SECONDS = 2
URL_LINE = re.compile(r"(?m)^(https?://\S+)\s*\n")


class Process:
    """With `pipes`, we talk to it on its stdin and stdout. Without them, its stdout goes to the log too."""

    def __init__(self, launch: Launch, *, pipes: bool = False) -> None:
        self.log = Log(launch.hider())
        self.popen = subprocess.Popen(
            launch.guarded(),
            stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
            stdout=subprocess.PIPE if pipes else self.log.inlet,
            stderr=self.log.inlet,
            env=launch.environment(),
            cwd=launch.cwd,
            start_new_session=True,
        )
        if sys.platform == "win32":
            self._job = _job_for(self.popen.pid)

    def printed_url(self, seconds: float) -> str | None:
        """Wait for a URL on a line of its own. None if the server ends first, or takes too long."""
        deadline = time.monotonic() + seconds
        while True:
            url = URL_LINE.search(self.log.unhidden())
            if url:
                return url[1]
            if self.popen.poll() is not None or time.monotonic() > deadline:
                return None
            time.sleep(0.02)

    def stop(self) -> None:
        """End the server and every process that it started. Its log stays readable."""
        if sys.platform == "win32":
            self._job.Close()
        elif self.popen.poll() is None:
            # The watchdog ends after the server, so the server's port is free when this wait is over.
            self.popen.send_signal(signal.SIGUSR1)
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(STOP_SECONDS)
            with suppress(OSError):  # in case the watchdog was still starting
                os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
        self.log.close()


def _job_for(pid: int) -> Any:
    """Closing a job ends every process in it, and Windows closes the job when our own process ends."""
    import win32api
    import win32job

    job = win32job.CreateJobObject(None, "")
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    win32job.SetInformationJobObject(job, kind, limits)
    with suppress(win32job.error):  # it has ended already
        access = 0x0101  # PROCESS_SET_QUOTA | PROCESS_TERMINATE
        win32job.AssignProcessToJobObject(job, win32api.OpenProcess(access, False, pid))
    return job
