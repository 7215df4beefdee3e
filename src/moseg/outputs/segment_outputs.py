"""The files that `segment` writes for one video."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from moseg.arrays import Image
from moseg.images import SUFFIXES
from moseg.methods.base import UNKNOWN
from moseg.outputs.masks import write_mask
from moseg.outputs.overlay import ENCODERS, draw, video_writer
from moseg.outputs.tracks import coco_writer, mot_writer
from moseg.segmentation import Frame
from moseg.storage import files
from moseg.threads import write_behind


@dataclass(frozen=True)
class SegmentOutputs:
    """Where each kind of result goes; None for one that is not wanted."""

    masks: Path | None = None
    overlay: Path | None = None
    background: Path | None = None
    mot: Path | None = None
    coco: Path | None = None
    ids: bool = False
    """Whether the overlay shows each object's box and id."""

    @property
    def places(self) -> dict[str, Path]:
        """The files and the folder of masks, by their kinds."""
        return {kind: path for kind, path in vars(self).items() if isinstance(path, Path)}

    @property
    def singles(self) -> list[Path]:
        """The files other than the masks."""
        return [path for kind, path in self.places.items() if kind != "masks"]

    def filled(self, folder: Path) -> "SegmentOutputs":
        """Add masks, overlay and background in the folder, where they have no place yet."""
        masks, overlay = self.masks or folder / "masks", self.overlay or folder / "overlay.mp4"
        return replace(
            self, masks=masks, overlay=overlay, background=self.background or folder / "background.png"
        )

    def within(self, folder: Path) -> "SegmentOutputs":
        """Return the same, with each path taken as one within the folder."""
        return SegmentOutputs(**{kind: folder / path for kind, path in self.places.items()}, ids=self.ids)

    def check_suffixes(self) -> None:
        """Refuse a name that asks for a format which cannot be written."""
        for file, suffixes in ((self.overlay, ENCODERS), (self.background, SUFFIXES - {".pbm", ".pgm"})):
            if file:
                files.check_suffix(file, sorted(suffixes))

    @property
    def need_objects(self) -> bool:
        """Whether any output shows more than the masks."""
        return bool(self.overlay or self.mot or self.coco)

    @contextmanager
    def writer(self, pixel_aspect: Fraction) -> Iterator[Callable[[Frame], None]]:
        """Give a function that writes a frame to every output but the background, each on its own thread."""
        with ExitStack() as stack:
            writers: list[Callable[[Frame], object]] = []
            if folder := self.masks:
                writers.append(lambda frame: write_mask(folder, frame.index, frame.mask))
            if self.overlay:
                add = stack.enter_context(video_writer(self.overlay, pixel_aspect))
                writers.append(lambda frame: add(frame.time, self._drawn(frame)))
            for path, writer in ((self.mot, mot_writer), (self.coco, coco_writer)):
                if path:
                    writers.append(stack.enter_context(writer(path)))
            sinks = [stack.enter_context(write_behind(each)) for each in writers]

            def write(frame: Frame) -> None:
                for sink in sinks:
                    sink(frame)

            yield write

    def _drawn(self, frame: Frame) -> Image:
        boxed = self.ids or (frame.objects.class_name != UNKNOWN).any()
        return draw(frame.image, frame.mask, frame.objects if boxed else None)
