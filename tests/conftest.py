import os

import pytest
from footage import program, street_clip, write_video
from playwright.sync_api import sync_playwright

# The tests run side by side, and thread pools that compete for cores are very slow.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def clip():
    return street_clip(60)


@pytest.fixture(scope="session")
def video(clip, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "street.mp4", clip[0], options={"crf": "16"})


@pytest.fixture
def tab():
    """A page in Chromium, which must raise no error and ask nothing of a network."""
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium", "google-chrome")).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MOSEG_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
