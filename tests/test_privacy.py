"""No run attempts a network connection, or leaves a tracking id behind."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from footage import program, write_images

import moseg

# Telemetry stays quiet where it sees these, which would make the tests pass for the wrong reason.
CI_MARKS = {"CI", "GITHUB_ACTIONS", "JENKINS_URL", "TF_BUILD"}


def network_calls(*arguments):
    """Run Python with every socket call made to fail, and return those on network addresses."""
    Path("home").mkdir(exist_ok=True)
    env = {name: value for name, value in os.environ.items() if name not in CI_MARKS}
    trace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-o",
        "trace",
        "-e",
        "trace=socket",
        "-e",
        "inject=socket:error=EACCES",
    ]
    command = [*trace, sys.executable, *map(str, arguments)]
    result = subprocess.run(command, env=env | {"HOME": str(Path("home").resolve())}, check=False)
    return result.returncode, [line for line in Path("trace").read_text().splitlines() if "AF_INET" in line]


def test_the_watch_sees_an_attempt():
    assert network_calls("-c", "import socket; socket.create_connection(('127.0.0.1', 9))")[1]


@pytest.mark.parametrize("method", ["scene", "mustan2"])
def test_segment(video, method):
    assert network_calls("-m", "moseg", "segment", video, "--method", method) == (0, [])
    assert list(Path("home").iterdir()) == []


def test_scan(video):
    assert network_calls("-m", "moseg", "scan", video, "--out", "out") == (0, [])


@pytest.mark.slow
def test_pretrained_models_once_they_are_fetched(clip, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    moseg.Segmenter("graphimos")
    monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
    code = "import socket; socket.has_ipv6 = False\n"  # or urllib3, when imported, binds ::1 to try IPv6
    code += "import moseg; list(moseg.segment('frames', method='graphimos'))"
    write_images(Path("frames"), [clip[0][0][:40]])
    assert network_calls("-c", code) == (0, [])


def test_a_playlist_cannot_reach_out():
    Path("in.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:9/a.ts\n#EXT-X-ENDLIST\n"
    )
    assert network_calls("-m", "moseg", "segment", "in.m3u8") == (1, [])
