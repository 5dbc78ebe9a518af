"""Every test gets a home folder of its own, file custody and no keychain. Only the model is shared."""

import gc
import os
import sys
from pathlib import Path

os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface"))
# The tests already keep every core busy, and idle threads of numpy and torch spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import hypothesis
import keychain as real_keychain
import preloaded
import pytest
from support import Clock, commands_with, end_residents, wait_for

from vault import Vault
from vault.custody import passphrase as wrapping
from vault.search.embedding import default
from vault.search.embedding.default import DefaultEmbedder

collect_ignore = ["real_hosts", "test_page.py"]  # they need hosts and a browser, and .ci/run names them
pytest_plugins = ["browser", "installing"]
hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")
AMBIENT = (
    "MEMSEAL_",
    "SOVSEAL_",
    "OPENAI_",
    "AWS_",
    "XDG_",
    "DBUS_",
    "CLAUDE_",
    "CODEX_",
    "GEMINI_",
    "CLINE_",
    "COPILOT_",
    "APPDATA",
    "LOCALAPPDATA",
    "WORKSPACE_",
    "PYTHON_KEYRING",
)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some tests mostly wait."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """What is slow to set up is set up by one worker: torch, and a vault that a whole file shares."""
    for item in items:
        for fixture in {"extra", "crowded"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))


@pytest.fixture(scope="session", autouse=True)
def model_in_cache():
    default.download(lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def slow_starts_are_shared(model_in_cache):
    preloaded.share_the_model()
    preloaded.share_the_command_tree()
    gc.freeze()  # or every full collection would walk all that was imported and collected
    with preloaded.offered():
        yield


@pytest.fixture(scope="session", autouse=True)
def no_resident_is_left(tmp_path_factory):
    yield
    ours = f"vault.resident {tmp_path_factory.getbasetemp()}{os.sep}"
    wait_for(lambda: not commands_with(ours))


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(AMBIENT)]:
        monkeypatch.delenv(name)
    home = tmp_path / "user"
    (tmp_path / "work").mkdir()
    home.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("MEMSEAL_CUSTODY", "file")
    if sys.platform != "linux":  # where no folder or variable says whose keychain it is
        monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.chdir(tmp_path / "work")
    yield home
    end_residents(tmp_path)


@pytest.fixture
def home(user_home):
    return user_home / ".memseal"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_vault(clock):
    """Opens vaults that are closed when the test ends."""
    opened = []

    def open_one(home=None, **options):
        opened.append(Vault.open(home, **{"clock": clock, **options}))
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()


@pytest.fixture
def vault(open_vault):
    return open_vault()


@pytest.fixture
def no_model(tmp_path, monkeypatch):
    """An empty model cache and no network, here and in child processes. Call the result to get the model back."""
    cached = default.path_of
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty-cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(default, "path_of", lambda name: tmp_path / "empty-cache" / name)
    monkeypatch.setattr(default, "download", lambda progress: None)
    return lambda: monkeypatch.setattr(default, "path_of", cached)


@pytest.fixture
def model_loaded_anew(monkeypatch):
    """For a test of the loading itself. Other vaults in this process share one model."""
    monkeypatch.setattr(default, "DefaultEmbedder", DefaultEmbedder)


@pytest.fixture
def keychain(monkeypatch):
    with real_keychain.of_this_system(monkeypatch) as found:
        yield found


@pytest.fixture
def passphrase(tmp_path, monkeypatch):
    path = tmp_path / "passphrase"
    path.write_text("correct horse\n")
    monkeypatch.setenv("MEMSEAL_PASSPHRASE_FILE", str(path))
    return path


@pytest.fixture
def cheap_passphrases(monkeypatch):
    """A key that this process wraps is stretched in a few milliseconds."""
    monkeypatch.setattr(wrapping, "COST", wrapping.Cost(13, 1, 1))
