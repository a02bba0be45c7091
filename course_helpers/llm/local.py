"""The local model: llama.cpp's server in a process of its own, which runs this file as its program."""

import importlib.util
import os
import secrets
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from course_helpers.errors import CourseError
from course_helpers.files.course import command
from course_helpers.llm.env_file import find_env_file
from course_helpers.llm.providers import Provider
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch
from course_helpers.running.process import Process

START_SECONDS = 120


@dataclass(frozen=True)
class _Server:
    process: Process
    address: str
    key: str


_running: dict[Path, _Server] = {}  # by the model's file
_starting = threading.Lock()


def model_file() -> Path:
    """Where `mcp-course local-model` puts the model. The file appears only once it is whole."""
    return platformdirs.user_cache_path("mcp-course", appauthor=False) / "granite-4.0-350m.gguf"


def require_extra(*modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        raise CourseError(
            "The local model is not set up: the packages that it needs are not installed.\n"
            "In the course's folder, run `make local-model`. If you installed the course with pip, install "
            f"mcp-notebook-course[local] in the same way. Then run: {command('local-model')}"
        )


def start(provider: Provider) -> Provider:
    """`provider` with the address and key of its server, which is started unless it is running."""
    path = _own_file(provider.model) if provider.model else model_file()
    require_extra("xllamacpp")
    if not path.is_file():
        raise CourseError(
            f"The local model is not set up.\nTo download it (700 MB), run: {command('local-model')}"
        )
    with _starting:
        if path not in _running or _running[path].process.popen.poll() is not None:
            stop()  # one model at a time is enough for a laptop's memory
            _running[path] = _launch(path)
        server = _running[path]
    return replace(provider, base_url=f"{server.address}/v1/", model=path.stem, key=server.key)


def stop() -> None:
    while _running:
        _, server = _running.popitem()
        server.process.stop()


def _own_file(name: str) -> Path:
    """A relative path starts beside `.env`, so that every lesson and command means the same file."""
    folders = [Path.cwd()]
    env_file = find_env_file()
    if env_file:
        folders.insert(0, env_file.parent)
    for folder in folders:
        path = folder / os.path.expanduser(name)
        if os.path.isfile(path):
            return path.resolve()
    raise CourseError("COURSE_LLM_MODEL names no file.\nGive the path of a GGUF file, or remove the setting.")


def _launch(path: Path) -> _Server:
    key = secrets.token_urlsafe(24)
    # By default, waiting threads keep their cores busy. That is very slow when another program needs a core.
    variables = {"MODEL_KEY": key, "OMP_WAIT_POLICY": "PASSIVE"}
    process = Process(Launch([sys.executable, "-P", __file__, str(path)], variables))
    try:
        address = process.printed_url(START_SECONDS)
        if not address:
            if path == model_file():
                fix = f"If {path} is damaged, delete it and run: {command('local-model')}"
            else:
                fix = "Check that COURSE_LLM_MODEL names a whole GGUF file."
            raise CourseError(diagnosis.quoting("The local model did not start.", process.log.text(), fix))
    except BaseException:
        process.stop()
        raise
    return _Server(process, address, key)


def _thread_count() -> int:
    """Half of the cores, and at most 8. The other cores are for Jupyter and the browser."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):  # a container may be allowed fewer cores than the machine has
        cores = len(os.sched_getaffinity(0))
    return max(1, min(cores // 2, 8))


def _serve(path: str, key: str) -> None:
    import xllamacpp

    options = xllamacpp.CommonParams()
    options.model.path = path
    options.model_alias = {Path(path).stem}
    options.n_ctx = 8192  # tokens in a request and its reply together
    options.n_predict = 1024  # tokens in a reply
    options.sampling.temp = 0
    options.cache_ram_mib = 0  # otherwise it keeps up to 8 GiB of old conversations
    options.verbosity = 1  # errors only

    # By default, any web page in the learner's browser could call this server.
    options.hostnames = ["127.0.0.1"]
    options.api_keys = [key]
    options.cors_origins = "null.invalid"
    options.ui = False
    options.endpoint_slots = False

    for cpu in (options.cpuparams, options.cpuparams_batch):
        cpu.n_threads = _thread_count()
        cpu.poll = 0
    server = xllamacpp.Server(options)
    print(f"\n{server.listening_address}", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    _serve(sys.argv[1], os.environ["MODEL_KEY"])
