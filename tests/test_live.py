"""Live sources, from a real RTSP server, a web server and a pipe, all on loopback."""

import base64
import functools
import http.server
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import assert_refused, crossings, moseg_command, program, spans_of, spare_port, write_video

import moseg
from moseg.addresses import public_name
from moseg.video import open_source

PASSWORD = "hunter2"
SERVER = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
- {{user: admin, pass: hunter2, permissions: [{{action: publish}}, {{action: read}}]}}
paths: {{door: }}
"""
QUIET = crossings(0.04, [])[0]
CAR = crossings(1, [(0, 1)])


class Camera:
    """Publishes a quiet street in real time, and the frames put in `coming`."""

    def __init__(self):
        port = spare_port()
        Path("server.yml").write_text(SERVER.format(port=port))
        self.address, self.coming = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/door", []

    def start(self):
        self.server, sending = subprocess.Popen([program("mediamtx"), "server.yml"]), threading.Event()
        self.thread = threading.Thread(target=self.publish, args=[sending])
        self.thread.start()
        assert sending.wait(20)

    def publish(self, sending):
        while self.server.poll() is None:
            time.sleep(0.1)
            with (
                suppress(av.FFmpegError),
                av.open(self.address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out,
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


@contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_on_a_web_server():
    write_video(Path("a.mp4"), crossings(7, [(2, 4)]))
    with serving(functools.partial(http.server.SimpleHTTPRequestHandler, directory=".")) as host:
        assert spans_of(moseg.scan(f"http://{host}/a.mp4")) == pytest.approx(np.array([(2, 4)]), abs=0.21)


def test_a_motion_jpeg_camera_is_timed_by_the_clock():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == "Basic " + base64.b64encode(b"admin:hunter2").decode()
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="door"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
            self.end_headers()
            with suppress(OSError):
                for frame in crossings(20, [(4, 6)], 10) if allowed else []:
                    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                    head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                    time.sleep(0.1)

    with (
        serving(Handler) as host,
        moseg.scan(f"http://admin:{PASSWORD}@{host}/video", clips="clips") as events,
    ):
        event = next(iter(events))
    assert event.end - event.start == pytest.approx(2, abs=0.5)
    assert list(open_source(event.clips[0]).read([]))[-1].time == pytest.approx(5.5, abs=0.7)
