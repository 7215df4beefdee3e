"""Live sources, from a real RTSP server on loopback, and from a pipe."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import assert_refused, crossings, moseg_command, program, spare_port, write_video
from recordings import keys_every

import moseg
from moseg.addresses import escape_password, public_name
from moseg.video import open_source

pytestmark = pytest.mark.slow

PASSWORD = "hunter2"
SERVER = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [{transport}]
rtpAddress: 127.0.0.1:{rtp}
rtcpAddress: 127.0.0.1:{rtcp}
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
- {{user: admin, pass: "{password}", permissions: [{{action: read}}]}}
- {{user: camera, pass: secret, permissions: [{{action: publish}}]}}
paths: {{door: }}
"""
QUIET = crossings(0.04, [])[0]
CAR = crossings(1, [(0, 1)])


class Camera:
    """Publishes a quiet street in real time, and the frames put in `coming`."""

    def __init__(self, transport="tcp"):
        self.port, self.transport, self.coming = spare_port(), transport, []
        self.address = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/door"

    def start(self, password=PASSWORD):
        rtp = spare_port() & ~1
        settings = {"port": self.port, "transport": self.transport, "rtp": rtp, "rtcp": rtp + 1}
        Path("server.yml").write_text(SERVER.format(password=password, **settings))
        self.server, sending = subprocess.Popen([program("mediamtx"), "server.yml"]), threading.Event()
        self.thread = threading.Thread(target=self.publish, args=[sending])
        self.thread.start()
        assert sending.wait(20)

    def publish(self, sending):
        address = f"rtsp://camera:secret@127.0.0.1:{self.port}/door"
        while self.server.poll() is None:
            time.sleep(0.1)
            with (
                suppress(av.FFmpegError),
                av.open(address, "w", "rtsp", container_options={"rtsp_transport": self.transport}) as out,
            ):
                options = {"preset": "ultrafast", "tune": "zerolatency", "g": "12"}
                video, began = out.add_stream("libx264", 25, options, width=320, height=180), time.monotonic()
                for index in itertools.count():
                    time.sleep(max(began + index / 25 - time.monotonic(), 0))
                    frame = av.VideoFrame.from_ndarray(self.coming.pop(0) if self.coming else QUIET, "bgr24")
                    frame.pts = index
                    out.mux(video.encode(frame))
                    sending.set()

    def stop(self):
        self.server.kill()
        self.server.wait()
        self.thread.join()


@pytest.fixture
def camera():
    camera = Camera()
    camera.start()
    yield camera
    camera.stop()


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "moseg", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(90, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def wait_for(path):
    deadline = time.monotonic() + 30
    while not Path(path).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_events_through_a_restart_of_the_server_and_ctrl_c(camera):
    with running("scan", camera.address, "--out", "out") as process:
        lines = map(json.loads, process.stdout)
        wait_for("out/clips")
        time.sleep(3)
        camera.coming += CAR
        assert next(lines)["type"] == "start"
        event = next(lines)
        assert (event["type"], event["end"] - event["start"]) == ("event", pytest.approx(1, abs=0.3))
        assert event["clip_offset"] > 1.4
        camera.stop()
        assert next(lines)["type"] == "offline"
        time.sleep(2)
        camera.start()
        lost = next(lines)
        assert (lost["type"], lost["cause"]) == ("unread", "the connection was lost")
        time.sleep(3)
        camera.coming += crossings(6, [(0, 6)])
        assert next(lines)["start"] > lost["end"] + 1  # so the reconnection was no event
        time.sleep(0.5)  # for the clip to hold some of the car
        process.send_signal(signal.SIGINT)
        assert next(lines)["type"] == "event"
        assert (process.wait(), process.stderr.read()) == (3, "")
    stored = json.loads(Path("out/events.json").read_text())
    assert (len(stored["events"]), len(stored["unread"])) == (2, 1)
    for event in stored["events"]:
        gaps = []
        images = [picture.image for picture in open_source(event["clips"][0]).read(gaps)]
        assert gaps == []
        assert (
            cv2.absdiff(images[0], QUIET)[120:150].mean()
            < 5
            < cv2.absdiff(images[round(event["clip_offset"] * 25) + 4], QUIET)[120:150].mean()
        )
    for path in Path("out").rglob("*"):
        assert PASSWORD not in path.name
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


def test_segment_ends_well_on_ctrl_c(camera):
    with running("segment", camera.address) as process:
        wait_for("live-moseg/masks/bin000020.png")
        process.send_signal(signal.SIGINT)
        assert PASSWORD not in "".join(process.communicate())
    assert process.returncode in (0, 3)
    assert len(list(open_source("live-moseg/overlay.mp4").read([]))) == len(
        list(Path("live-moseg/masks").iterdir())
    )


@pytest.mark.filterwarnings("ignore::moseg.DamageWarning")
def test_a_slow_reader_keeps_up_and_is_told_what_it_missed(camera):
    with moseg.segment(camera.address, method="mog2") as run:
        times = [frame.time for frame in itertools.islice(run, 10) if not time.sleep(0.7)]
    assert times[-1] > 4  # without skipping it would be at 0.4 s
    assert {gap.cause for gap in run.gaps} == {"the machine was too slow"}


def test_a_wrong_password(camera):
    result = moseg_command("scan", camera.address.replace(PASSWORD, "letmein"))
    assert_refused(result, "rtsp://127.0.0.1", "401")
    assert "letmein" not in result.stderr


def first_times(source, count=5):
    with closing(source.frames([])) as frames:
        return [frame.time for frame in itertools.islice(frames, count)]


def test_a_camera_with_only_udp_and_a_password_that_holds_a_hash():
    camera = Camera("udp")
    camera.start("hun#ter2")
    try:
        source = open_source(camera.address.replace(PASSWORD, "hun#ter2"))
        assert source.name == f"rtsp://127.0.0.1:{camera.port}"
        assert np.diff(first_times(source)) == pytest.approx(0.04, abs=0.01)
    finally:
        camera.stop()


def test_a_password_that_is_refused_on_reconnecting_ends_the_scan(camera):
    with running("scan", camera.address, "--out", "out") as process:
        wait_for("out/clips")
        time.sleep(2)
        camera.stop()
        camera.start("changed")
        lines, errors = process.communicate(timeout=30)
    assert json.loads(lines.splitlines()[-1])["cause"].endswith("the password was refused")
    assert (process.returncode, json.loads(Path("out/events.json").read_text())["events"]) == (3, [])
    assert PASSWORD not in lines + errors


@pytest.mark.parametrize(
    ("address", "escaped"),
    [
        ("rtsp://admin:a#b@cam/a", "rtsp://admin:a%23b@cam/a"),
        ("rtsp://admin:123#@cam:554/a?b=c", "rtsp://admin:123%23@cam:554/a?b=c"),
        ("rtsp://admin:/a?b@10.0.0.1", "rtsp://admin:%2Fa%3Fb@10.0.0.1"),
        ("rtsp://admin:a@b#c@[::1]/a", "rtsp://admin:a%40b%23c@[::1]/a"),
        ("rtsp://admin:a%2Fb@cam/a", None),
        ("http://admin:ab@cam/video?mail=me@home", None),
        ("http://cam:80/video.cgi?pwd=a@b", None),
    ],
)
def test_passwords_are_escaped(address, escaped):
    assert escape_password(address) == (escaped or address)


@pytest.mark.parametrize(
    "name", ["admin:hunter2@cam/door", "admin:hun*ter2@cam", "cam:554/a?password=hunter2"]
)
def test_an_address_without_a_scheme_is_not_repeated(name):
    for call in (moseg.scan, moseg.segment):
        with pytest.raises(moseg.MosegError, match="must start with rtsp://") as refusal:
            call(name)
        assert "ter2" not in str(refusal.value)
    assert "ter2" not in moseg_command("methods", name).stderr


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:SECRET@cam:554/a",
        "rtsp://admin:SE@CRET@cam/a",
        "rtsp://admin:SE/CRET@cam/a",
        "rtsp://admin:12/SECRET@cam/a",
        "rtsp://admin:SE?CR#ET@cam/a",
        "rtsp://cam/user=admin_password=SECRET_channel=1",
        "http://cam/video.cgi?pwd=SE@CRET",
    ],
)
def test_public_names(address):
    assert public_name(address).partition("://")[2] in ("cam", "cam:554", "camera")


@pytest.mark.parametrize("words", [["regions", "a.mp4"], ["evaluate"], ["scan", "a.mp4", "--config"], []])
def test_a_misplaced_address_is_not_repeated(words):
    result = moseg_command(*words, f"rtsp://admin:{PASSWORD}@127.0.0.1/door")
    assert result.returncode
    assert "rtsp://127.0.0.1" in result.stderr
    assert PASSWORD not in result.stderr


def test_a_piped_recording_that_breaks_off():
    path = write_video(Path("a.mkv"), crossings(12, [(1, 2)]), options={"g": "25"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with path.open("rb") as file:
        result = moseg_command("scan", "-", stdin=file)
    assert (result.returncode, json.loads(result.stdout.splitlines()[-1])["end"]) == (3, 12)


def test_standard_input_loses_nothing_of_a_recording():
    with write_video(Path("a.ts"), crossings(30, [(2, 4), (26, 27)])).open("rb") as file:
        result = moseg_command("scan", "-", stdin=file)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, [line["type"] for line in lines]) == (0, ["start", "event"] * 2)
    assert [line["start"] for line in lines] == pytest.approx([2, 2, 26, 26], abs=0.2)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_pipe_that_is_joined_between_key_frames(codec):
    content = write_video(
        Path("a.ts"), crossings(12, [(8, 9)], 10), rate=10, **keys_every(50, codec)
    ).read_bytes()
    with av.open("a.ts") as container:
        cut = [packet.pos for packet in container.demux()][5]
    command = [sys.executable, "-m", "moseg", "scan", "-", "--clips", "clips"]
    result = subprocess.run(command, input=content[cut:], capture_output=True, check=True)
    event, gaps = json.loads(result.stdout.splitlines()[-1]), []
    frames = list(open_source(event["clips"][0]).read(gaps))
    assert (event["start"], gaps) == (pytest.approx(3, abs=0.2), [])
    assert np.diff([time for time, _ in frames[:50]]) == pytest.approx(0.1)
    assert cv2.absdiff(frames[round(event["clip_offset"] * 10) + 4].image, QUIET)[120:150].mean() > 5
