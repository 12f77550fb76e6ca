import os

# Tests reach loopback only. `make test` downloads the real models beforehand.
os.environ.update(HF_HUB_OFFLINE="1", TPU_SKIP_MDS_QUERY="1", NO_PROXY="127.0.0.1,localhost")
os.environ.pop("SIUD_HOME", None)

import shutil
from pathlib import Path

import pytest
import scripted
import web
from command import MARKUP, NEWS, Siud
from hypothesis import settings

from siud.stores.database import open_database
from siud.stores.home import Home

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a directory of real feeds, pages and corpora")
    parser.addoption("--consumers", type=Path, help="where `make consumers` has put its programs")


@pytest.fixture
def program(request):
    def find(name):
        own = request.config.getoption("--consumers")
        return (
            shutil.which(name)
            or (own and shutil.which(name, path=own / "bin"))
            or pytest.skip(f"needs {name}")
        )

    return find


@pytest.fixture(scope="session")
def learned(tmp_path_factory, learner, scorer):
    """A tiny model's home, in which v0001 knows the ferry, and v0002 the bread too. Never change it."""
    made = Siud(tmp_path_factory.mktemp("learned") / "home")
    made.init_tiny(learner, scorer, replay__keep_text_stages=0)
    for story in (NEWS[0] | {"title": MARKUP, "url": "https://example.org/ferry?a=1&b=(2)"}, NEWS[1]):
        made.add(story)
        made("run", "--once")
    return made


@pytest.fixture
def copy(learned, siud):
    shutil.copytree(learned.home.root, siud.home.root, symlinks=True)
    return siud


@pytest.fixture
def data(request):
    directory = request.config.getoption("--data")
    if not directory or not directory.is_dir():
        pytest.skip("needs real data: make test DATA=DIR")
    return directory


@pytest.fixture
def site():
    with web.serving() as served:
        yield served


@pytest.fixture
def siud(tmp_path):
    return Siud(tmp_path / "home")


@pytest.fixture
def home(tmp_path):
    made = Home(tmp_path / "it's home")
    made.create()
    made.settings.write_text('profile = "demo"\n')
    return made


@pytest.fixture
def run(home, monkeypatch):
    return scripted.Runner(home, monkeypatch)


@pytest.fixture
def database(home):
    with open_database(home.database) as opened:
        yield opened


@pytest.fixture(scope="session")
def learner(tmp_path_factory):
    import tiny

    return tiny.learner(tmp_path_factory.mktemp("learner")).name


@pytest.fixture(scope="session")
def scorer(tmp_path_factory):
    import tiny

    return tiny.scorer(tmp_path_factory.mktemp("scorer"))


@pytest.fixture
def cpu():
    """In fp32 on every processor, so that results can be compared closely."""
    import torch

    from siud.engine.devices import Eager

    return Eager(torch.device("cpu"), torch.float32)
