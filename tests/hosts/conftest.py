import pytest

from course_helpers.hosts import proof


@pytest.fixture(autouse=True)
def no_real_host(monkeypatch):
    for name in ("LMSTUDIO_HOME", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def proved(monkeypatch):
    """For tests that are about the file: no server is started, and this list gets each entry instead."""
    entries = []

    def prove(entry, seconds, allow_http):
        entries.append(entry)
        return proof.Proof(entry.transport, [])

    monkeypatch.setattr(proof, "prove", prove)
    return entries
