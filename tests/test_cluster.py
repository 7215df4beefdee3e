"""Jobs on a real Ray cluster of two nodes, on loopback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from footage import assert_refused, contents, crossings, moseg_command, spare_port, write_video
from test_archive import footage, stored  # noqa: F401

from moseg.jobs.cluster import gpu_share

HOST = "127.0.0.2"  # Ray would take 127.0.0.1 for the outward address


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Ray is kept from every other address: docs/archives.md says how."""
    home, port = tmp_path_factory.mktemp("ray"), spare_port()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    quiet = {"RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{spare_port()}"}
    start = [
        Path(sys.executable).with_name("ray"),
        "start",
        "--block",
        "--disable-usage-stats",
        "--num-cpus=1",
    ]
    start += ["--num-gpus=1", f"--node-ip-address={HOST}", "--object-store-memory=100000000"]
    nodes = []
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (quiet | {"HOME": str(home), "PYTHONUNBUFFERED": "1"}).items():
            patch.setenv(name, value)
        subprocess.run([start[0], "get-auth-token", "--generate"], check=True, capture_output=True)
        try:
            for role in (
                ["--head", f"--port={port}", "--include-dashboard=false"],
                [f"--address={HOST}:{port}"],
            ):
                nodes.append(
                    subprocess.Popen(
                        [*start, *role], stdout=subprocess.PIPE, text=True, start_new_session=True
                    )
                )
                assert any("Ray runtime started" in line for line in nodes[-1].stdout)
            yield f"{HOST}:{port}", nodes
        finally:
            for node in nodes:
                kill(node)


def family(pid):
    children = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, task.read_text().split())
    return [pid, *(member for child in children for member in family(child))]


def kill(node):
    for pid in family(node.pid) if node.poll() is None else ():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    node.wait()


def busy_workers(node):
    for pid in family(node.pid):
        with suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_text().startswith("ray::_work"):
                yield pid


def test_a_job_sees_only_the_gpu_that_ray_gave_it(cluster):
    """The nodes only claim to have one."""
    code = f"""
import os, functools, moseg.jobs as jobs
look = functools.partial(os.getenv, "CUDA_VISIBLE_DEVICES")
configs = [jobs.ExecutorConfig(cluster="{cluster[0]}", device=device) for device in (None, "cuda")]
print([list(jobs.run_jobs([look], config))[0] for config in configs])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "['', '0']"


@pytest.mark.parametrize(
    ("cores", "gpus", "workers", "share"),
    [(8, 2, None, 0.25), (64, 1, None, 0.125), (64, 4, 4, 1), (6, 1, None, 0.1666), (2, 4, None, 1)],
)
def test_workers_are_spread_over_a_nodes_gpus(cores, gpus, workers, share):
    assert gpu_share([{"CPU": cores, "GPU": gpus}], workers) == share


def test_scan_and_synth(cluster, footage):  # noqa: F811
    write_video(footage / "long.mp4", crossings(30, [(14, 16)], 10), rate=10)
    synth = "--environments=corridor", "--cameras=1", "--frames=2", "--size=96x64"
    for out, where in (("local", ()), ("remote", ("--cluster", cluster[0]))):
        result = moseg_command("scan", footage, "--split", 15, "--out", out, "--quiet", *where)
        assert (result.returncode, result.stderr) == (0, "")
        assert moseg_command("synth", f"{out}/isd", *synth, *where).returncode == 0
    assert len(stored("remote")["events"]) == 5
    assert stored("remote") == stored("local")
    assert contents("remote/isd") == contents("local/isd")


def test_the_same_masks_after_a_worker_and_then_its_node_are_killed(cluster):
    address, (_, second) = cluster
    Path("footage").mkdir()
    for number in range(6):
        write_video(
            Path(f"footage/{number}.mp4"),
            crossings(8, [(1 + number, 2 + number)]),
            options={"preset": "ultrafast"},
        )
    command = [sys.executable, "-m", "moseg", "segment", "footage", "--masks"]
    killed = set()
    with subprocess.Popen([*command, "remote", "--cluster", address], stdout=subprocess.PIPE) as process:
        for victim in ("worker", "node"):
            while not (workers := set(busy_workers(second)) - killed) or not list(
                Path("remote").glob(".unfinished-*")
            ):
                assert process.poll() is None, "the second node got no job"
                time.sleep(0.01)
            killed |= workers
            os.kill(workers.pop(), signal.SIGKILL) if victim == "worker" else kill(second)
        assert process.stdout.read().startswith(b"1200 frames")  # and not with Ray's laments
    assert process.returncode == 0
    subprocess.run([*command, "local"], check=True)
    assert contents("remote") == contents("local")


@pytest.mark.parametrize(
    ("address", "cause"),
    [("local", "HOST:PORT"), (f"127.0.0.1:{spare_port()}", "cannot be joined")],
    ids=["form", "absent"],
)
def test_a_cluster_that_is_not_there(video, address, cause):
    assert_refused(moseg_command("scan", video, "--cluster", address), cause)
