"""The files that one run of `moseg segment` writes."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from moseg.errors import MosegError
from moseg.images import SUFFIXES
from moseg.outputs import files
from moseg.outputs.masks import is_mask_name, write_mask
from moseg.outputs.overlay import ENCODERS, draw, video_writer
from moseg.outputs.tracks import coco_writer, mot_writer
from moseg.segmentation import Frame, Segmentation
from moseg.threads import behind


@dataclass(frozen=True)
class Results:
    masks: Path | None = None
    overlay: Path | None = None
    background: Path | None = None
    mot: Path | None = None
    coco: Path | None = None

    @classmethod
    def under(cls, folder: Path) -> "Results":
        return cls(folder / "masks", folder / "overlay.mp4", folder / "background.png")

    def claim(self, source: Path, overwrite: bool) -> None:
        """Check every place, and only then clear and make them, so that a refusal costs the user nothing."""
        for path in filter(None, (self.masks, self.overlay, self.background, self.mot, self.coco)):
            if _same(path, source) or (path is self.background and _same(path.parent, source)):
                raise MosegError(f"{path}: would write over or into the input")
        for file, suffixes in ((self.overlay, ENCODERS), (self.background, SUFFIXES - {".pbm", ".pgm"})):
            if file:
                files.check_suffix(file, sorted(suffixes))
        singles = [file for file in (self.overlay, self.background, self.mot, self.coco) if file]
        for file in singles:
            files.check_file(file, overwrite)
            if singles.count(file) > 1:
                raise MosegError(f"{file}: is named for two outputs")
        if self.masks is not None:
            if any(_same(old, source) for old in files.check_folder(self.masks, is_mask_name, overwrite)):
                raise MosegError(f"{self.masks}: would write over the input")
            files.claim_folder(self.masks, is_mask_name, overwrite)
        for file in singles:
            files.claim_file(file, overwrite)

    def write(self, run: Segmentation, on_frame: Callable[[Frame], object]) -> None:
        with ExitStack() as stack:
            writers: list[Callable[[Frame], object]] = []
            if folder := self.masks:
                writers.append(lambda frame: write_mask(folder, frame.index, frame.mask))
            if self.overlay:
                add = stack.enter_context(video_writer(self.overlay, run.source.pixel_aspect))
                writers.append(lambda frame: add(frame.time, draw(frame.image, frame.mask)))
            for path, writer in ((self.mot, mot_writer), (self.coco, coco_writer)):
                if path:
                    writers.append(stack.enter_context(writer(path)))
            sinks = [stack.enter_context(behind(each)) for each in writers]
            for frame in stack.enter_context(run):
                for sink in sinks:
                    sink(frame)
                on_frame(frame)
        if self.background and (background := run.background) is not None:
            files.write_image(self.background, background)


def _same(path: Path, other: Path) -> bool:
    return path.exists() and other.exists() and path.samefile(other)
