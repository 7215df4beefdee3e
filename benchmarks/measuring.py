"""Timing a process, and printing a table."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MOSEG = [sys.executable, "-m", "moseg"]


class Run(NamedTuple):
    seconds: float
    first: float  # seconds until the awaited file appeared
    megabytes: float
    output: str


def row(name, *cells):
    print(name.ljust(34 + name.count("\n")) + "".join(f"{cell:>14}" for cell in cells), flush=True)


def process(command, awaited=None):
    with tempfile.TemporaryFile("w+") as output:
        started, first, peak = time.perf_counter(), None, 0
        child = subprocess.Popen(command, stdout=output)
        while child.poll() is None:
            if first is None and awaited and awaited.exists():
                first = time.perf_counter() - started
            # Linux only. getrusage would count the pages that the child shared with us before it started.
            status = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(status[0]) / 1024 if status else peak
            time.sleep(0.02)
        if child.returncode:
            sys.exit(f"{command}: exit status {child.returncode}")
        seconds = time.perf_counter() - started
        output.seek(0)
        return Run(seconds, first or seconds, peak, output.read())
