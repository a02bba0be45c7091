"""The local model: llama.cpp's server in a process of its own, which runs this file as its program."""

import importlib.util
import os
import secrets
import sys
import threading
from dataclasses import replace
from pathlib import Path

import platformdirs

from course_helpers.errors import CourseError
from course_helpers.files.course import command
from course_helpers.llm.settings import Provider, find_env_file
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch
from course_helpers.running.process import Process

START_SECONDS = 120

_running: dict[Path, tuple[Process, str, str]] = {}  # by file: the process, its address and its key
_starting = threading.Lock()


def model_file() -> Path:
    """Where `mcp-course local-model` puts the model. The file appears only once it is whole."""
    return platformdirs.user_cache_path("mcp-course", appauthor=False) / "granite-4.0-350m.gguf"


def require_extra(*modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise CourseError(
            "The local model is not set up: it needs the course's extra `local`.\n"
            "In the course's folder, run `make local-model`. Without a clone, repeat your pip command "
            f"with mcp-notebook-course[local], then run: {command('local-model')}"
        )


def start(provider: Provider) -> Provider:
    """`provider` with the address and key of its server, which is started unless it is running."""
    path = _own_file(provider.model) if provider.model else model_file()
    require_extra("xllamacpp")
    if not path.is_file():
        raise CourseError(f"The local model is not set up.\nRun this once (700 MB): {command('local-model')}")
    with _starting:
        if path not in _running or _running[path][0].popen.poll() is not None:
            stop()  # one model at a time is enough for a laptop's memory
            _running[path] = _launch(path)
        _, address, key = _running[path]
    return replace(provider, base_url=f"{address}/v1/", model=path.stem, key=key)


def stop() -> None:
    while _running:
        _running.popitem()[1][0].stop()


def _own_file(name: str) -> Path:
    """A relative path starts beside `.env`, so that every lesson and command means the same file."""
    for folder in [path.parent for path in [find_env_file()] if path] + [Path.cwd()]:
        if os.path.isfile(path := folder / os.path.expanduser(name)):
            return path.resolve()
    raise CourseError("COURSE_LLM_MODEL names no file.\nGive the path of a GGUF file, or remove the setting.")


def _launch(path: Path) -> tuple[Process, str, str]:
    key = secrets.token_urlsafe(24)
    # Threads that spin while they wait for each other crawl as soon as anything else wants a core.
    variables = {"MODEL_KEY": key, "OMP_WAIT_POLICY": "PASSIVE"}
    process = Process(Launch([sys.executable, "-P", __file__, str(path)], variables))
    try:
        if not (address := process.printed_url(START_SECONDS)):
            fix = f"If {path} is damaged, delete it and run: {command('local-model')}"
            fix = fix if path == model_file() else "Check that COURSE_LLM_MODEL names a whole GGUF file."
            raise CourseError(diagnosis.quoting("The local model did not start.", process.log.text(), fix))
    except BaseException:
        process.stop()
        raise
    return process, address, key


def _serve(path: str, key: str) -> None:
    import xllamacpp

    options = xllamacpp.CommonParams()
    options.model.path, options.model_alias = path, {Path(path).stem}
    options.hostnames, options.api_keys = ["127.0.0.1"], [key]
    options.ui, options.endpoint_slots, options.cors_origins = False, False, "null.invalid"
    options.n_ctx, options.n_predict, options.sampling.temp = 8192, 1024, 0
    options.cache_ram_mib = 0  # or it keeps up to 8 GiB of old conversations
    options.verbosity = 1  # errors
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for cpu in (options.cpuparams, options.cpuparams_batch):
        cpu.n_threads, cpu.poll = max(1, min(cores // 2, 8)), 0  # the rest are for Jupyter and the browser
    server = xllamacpp.Server(options)
    print(f"\n{server.listening_address}", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    _serve(sys.argv[1], os.environ["MODEL_KEY"])
