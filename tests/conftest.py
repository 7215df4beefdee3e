import pytest
from footage import street_clip, write_video


@pytest.fixture(scope="session")
def clip():
    return street_clip(60)


@pytest.fixture(scope="session")
def video(clip, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "street.mp4", clip[0], options={"crf": "16"})


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
