"""A folder of sequences: claiming it, going on with it, and replacing it."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from moseg.errors import MosegError
from moseg.jobs import ExecutorConfig
from moseg.storage.files import UNFINISHED, atomic_write, check_writable
from moseg.storage.manifest import FOOTAGE
from moseg.storage.output_dir import OutputDir
from moseg.synth.sequence import FILES, FORMAT, RECORD
from moseg.synth.settings import CAMERAS, SequenceSpec, Settings
from moseg.synth.sheet import write_sheet
from moseg.synth.workers import write_all

SETTINGS, SHEET = "synth.json", "sheet.jpg"
SEQUENCES = "sequences"  # the manifest's entry
EXTRAS = (RECORD, "ROI.bmp", "temporalROI.txt", "camera.csv")  # a sequence's files beside its frames


class SynthRun:
    """The sequences that are still to be rendered in a folder."""

    def __init__(self, root: Path, settings: Settings, resume: bool, overwrite: bool):
        """Refuse a folder that could not, or should not, be written. Changes nothing."""
        if resume and overwrite:
            raise MosegError("--resume and --overwrite exclude each other")
        self.root, self.settings = root, settings
        self._stored = json.loads(json.dumps({"format": FORMAT, **asdict(settings)}))
        check_writable(root)
        earlier = (root / SETTINGS).exists() or (root / SHEET).exists() or bool(self._sequences())
        self._replacing = earlier and overwrite
        if resume and earlier:
            self._check_same()
        elif earlier and not overwrite:
            raise MosegError(f"{root}: already holds results; pass --resume to go on, or --overwrite")
        self.pending: list[SequenceSpec] = []
        for spec in settings.sequences():
            folder = root / spec.path
            if folder.exists() and not (folder / RECORD).exists():
                raise MosegError(f"{folder}: is in the way, and has no {RECORD}; move it")
            if overwrite or not folder.exists():
                self.pending.append(spec)

    def check_space(self, needed: int) -> None:
        """Refuse a run that would fill the disk. Earlier sequences stay until the new ones are whole."""
        nearest = next(place for place in self.root.absolute().joinpath("_").parents if place.exists())
        if needed > (free := shutil.disk_usage(nearest).free):
            raise MosegError(f"{self.root}: needs about {in_bytes(needed)}, but {in_bytes(free)} is free")

    def render(self, config: ExecutorConfig, on_done: Callable[[int], object]) -> None:
        """Render the pending sequences. `on_done` is given how many are finished."""
        with OutputDir(self.root, self._replacing) as out:
            if self._replacing:
                self._list(out)  # also those of a killed run, or of a release that kept no manifest
                with out.replacing(SEQUENCES) as scratch:
                    self._render_in(scratch, config, on_done)
            else:
                self._render_in(self.root, config, on_done)
            self._list(out)

    def _render_in(self, folder: Path, config: ExecutorConfig, on_done: Callable[[int], object]) -> None:
        self._sweep()
        with atomic_write(folder / SETTINGS) as scratch:
            scratch.write_text(json.dumps(self._stored, indent=1) + "\n")
        try:
            for done, _ in enumerate(write_all(self.pending, self.root, folder, config), 1):
                on_done(done)
        finally:
            self._sweep()
        write_sheet(folder / SHEET, self.settings.sequences(), folder)

    def _list(self, out: OutputDir) -> None:
        """List the files that the sequences were rendered with, and none that the user has added."""
        files = [self.root / SETTINGS, self.root / SHEET]
        for folder in self._sequences():
            files += [folder / name for name in EXTRAS]
            for part, name in FILES.items():
                is_frame = re.compile(re.escape(name).replace(re.escape("{:06d}"), r"\d{6}")).fullmatch
                files += [path for path in (folder / part).glob("*") if is_frame(path.name)]
        out.record(SEQUENCES, files, result=FOOTAGE)

    def _check_same(self) -> None:
        file = self.root / SETTINGS
        try:
            earlier = {"props": 0} | dict(json.loads(file.read_bytes()))  # moseg 0.1.0 had none
        except (FileNotFoundError, TypeError, ValueError):
            raise MosegError(f"{file}: is missing or damaged, so the run cannot be resumed") from None
        for name, value in self._stored.items():
            if earlier.get(name) != value:
                raise MosegError(f"{self.root}: was begun with {name} {earlier.get(name)}, not {value}")

    def _sequences(self) -> list[Path]:
        return [
            file.parent for name in CAMERAS for file in self.root.glob(f"{name}/{name}-*-s*-c??/{RECORD}")
        ]

    def _sweep(self) -> None:
        for name in CAMERAS:
            for folder in self.root.glob(f"{name}/{UNFINISHED}*-{name}-*"):
                shutil.rmtree(folder)


def in_bytes(count: float) -> str:
    """Return a size in GB or MB."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"
