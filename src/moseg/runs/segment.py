"""One run of `segment`: a job for each video, which writes that video's outputs."""

import itertools
import logging
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import moseg
from moseg import methods
from moseg.errors import MosegError, OutputError
from moseg.events.keys import digest_of, stamp_of
from moseg.events.types import Unread
from moseg.jobs import ExecutorConfig, Task, run_tasks
from moseg.methods.base import Method, MethodSettings
from moseg.methods.digest import weights_digest
from moseg.outputs.masks import is_mask_name, mask_path
from moseg.outputs.segment_outputs import SegmentOutputs
from moseg.runs.inputs import Name, Progress, as_names, as_paths, find_footage, no_progress, path_or_none
from moseg.runs.models import segment_method
from moseg.segmentation import Segmentation
from moseg.storage import files, released
from moseg.storage.output_dir import OutputDir, check_shared
from moseg.video import Source, check_fps, open_source
from moseg.video.inputs import Inputs, absolute

MASKS = "masks"  # the manifest's entry for a single video's

_log = logging.getLogger(__name__)


@dataclass
class SegmentResult:
    """What `segment_files` did.

    Example:
        result = moseg.segment_files("door.mp4", out="door")
        print(result.places["overlay"], result.moving / result.frames)
    """

    inputs: Inputs
    places: dict[str, Path] = field(default_factory=dict)
    """Where the results are, by their kinds."""
    videos: int = 0
    """How many have results."""
    frames: int = 0
    moving: int = 0
    """How many of the frames have foreground."""
    unread: list[Unread] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)
    """Images beside a folder's frames that are not of their sequence."""
    reused: int = 0
    """How many videos an earlier run had done."""
    set_aside: int = 0
    """How many videos' outdated results were moved to folders named *.replaced-N."""


class _Tally(NamedTuple):
    frames: int
    moving: int
    gaps: list[tuple[float, float, str]]


@dataclass(frozen=True)
class _Options:
    method: str
    settings: MethodSettings
    live: bool
    fps: float | None


def segment_files(
    inputs: Name | Iterable[Name],
    *,
    out: Name | None = None,
    masks: Name | None = None,
    overlay: Name | None = None,
    background: Name | None = None,
    mot: Name | None = None,
    coco: Name | None = None,
    ids: bool = False,
    method: str = methods.DEFAULT,
    weights: Name | None = None,
    proposals: str | None = None,
    live: bool = False,
    absorb: float | None = None,
    fps: float | None = None,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    on_live: Callable[[Callable[[], None]], object] = lambda stop: None,
) -> SegmentResult:
    """Segment videos, and write their masks and other outputs, as `moseg segment` does.

    The keywords are that command's options. `on_progress` is given how many are done, of how many, and of
    what. For a live source, `on_live` is given a function that makes it end.

    Example:
        result = moseg.segment_files("footage", masks="masks", mot="tracks.csv")
        print(result.frames, result.unread)
    """
    check_fps(fps)
    footage = find_footage(as_names(inputs), bool(cluster), path_or_none(out or masks))
    config = ExecutorConfig(workers, cluster, device)
    places = as_paths(masks=masks, overlay=overlay, background=background, mot=mot, coco=coco)
    outputs = SegmentOutputs(ids=ids, **places)
    outputs.check_suffixes()
    if ids and outputs.places and not (overlay or out):
        raise MosegError("--ids: needs --overlay or --out")
    options = _Options(method, MethodSettings(path_or_none(weights), absorb, proposals, device), live, fps)
    if footage.root or cluster:
        return _segment_many(footage, options, outputs, path_or_none(out), config, overwrite, on_progress)
    source = open_source(footage.names[0], fps)
    if source.live:
        on_live(source.stop)
    return _segment_one(footage, source, options, outputs, path_or_none(out), overwrite, on_progress)


def new_folder(name: str, overwrite: bool) -> Path:
    """Return a folder of this name, or with a number added if that one is taken."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if overwrite or not Path(name).exists())


def _write(
    source: Source, method: Method, live: bool, outputs: SegmentOutputs, on_frame: Callable[[int], object]
) -> _Tally:
    frames = moving = 0
    run = Segmentation(source, method, live, warns=False, tracks=outputs.need_objects)
    with outputs.writer(source.pixel_aspect) as write, run:
        for frame in run:
            write(frame)
            frames, moving = frames + 1, moving + bool(frame.mask.max())
            on_frame(frames)
    if outputs.background and (background := run.background) is not None:
        files.write_image(outputs.background, background)
    return _Tally(frames, moving, [(gap.start, gap.end, gap.cause) for gap in run.gaps])


def _segment_one(
    footage: Inputs,
    source: Source,
    options: _Options,
    outputs: SegmentOutputs,
    out: Path | None,
    overwrite: bool,
    on_progress: Progress,
) -> SegmentResult:
    """One video's outputs go where the user said, so its job runs here."""
    method = methods.create(options.method, options.settings)
    if not (out or outputs.places):
        stem = "live" if source.live else files.real(footage.names[0]).stem
        out = new_folder(f"{stem}-moseg", overwrite)
    outputs = working = outputs.filled(out) if out else outputs
    for folder in filter(None, (outputs.masks, outputs.background and outputs.background.parent)):
        if folder.exists() and Path(source.name).exists() and folder.samefile(source.name):
            # Images that are written among frames would be taken for frames.
            raise MosegError(f"{folder}: would write over or into the input")
    files.check_apart(outputs.singles, [source.name])
    _log.info("%s: segmenting with %s; frame size: %s", source.name, options.method, source.size)
    with ExitStack() as stack:
        stack.enter_context(files.claim_files(outputs.singles, overwrite))
        if outputs.masks:
            masks = stack.enter_context(OutputDir(outputs.masks, overwrite))
            earlier = [path for path in masks.root.iterdir() if is_mask_name(path.name)]
            masks.check_free(MASKS, earlier)
            if earlier and source.live:  # its masks are read as they come
                _list_masks(masks, 0)
                masks.remove(MASKS)
            elif earlier:
                scratch = masks.scratch(MASKS)
                scratch.mkdir()
                working = replace(outputs, masks=scratch)
        tally = _write(
            source, method, options.live, working, lambda n: on_progress(n, source.count, "frames")
        )
        if working.masks and working is not outputs:
            _list_masks(masks, tally.frames)
            masks.replace(MASKS, working.masks)
            masks.disown(MASKS)
    unread = [Unread(source.name, *gap) for gap in tally.gaps]
    return SegmentResult(footage, outputs.places, 1, tally.frames, tally.moving, unread, list(source.strays))


def _list_masks(masks: OutputDir, count: int) -> None:
    """List an earlier run's masks: the first `count`, and the unbroken run of numbers after them.

    No manifest stays among masks, since other programs read every file in their folder.
    """
    later = (mask_path(masks.root, index) for index in itertools.count(count))
    masks.record(
        MASKS, [*map(partial(mask_path, masks.root), range(count)), *itertools.takewhile(Path.exists, later)]
    )


def _segment_many(
    footage: Inputs,
    options: _Options,
    outputs: SegmentOutputs,
    out: Path | None,
    config: ExecutorConfig,
    overwrite: bool,
    on_progress: Progress,
) -> SegmentResult:
    """Each video has a folder of its own, and the outputs are names within it."""
    if outputs.masks and not out:
        root, outputs = outputs.masks, replace(outputs, masks=Path())
    else:
        root = out or Path(f"{(footage.root or Path(footage.names[0])).stem}-moseg")
        outputs = outputs.filled(Path()) if out or not outputs.places else outputs
    names = list(outputs.places.values())
    for path in names:
        if len(path.parts) > 1 or path.name == ".." or names.count(path) > 1:
            raise MosegError(
                f"{path}: with several videos, each output is a name of its own within each one's folder"
            )
    for name in footage.names:
        if files.real(name).is_relative_to(files.real(root / footage.place(name))):
            raise MosegError(f"{root / footage.place(name)}: would write over the input")
    weights = options.settings.weights
    options = replace(options, settings=replace(options.settings, weights=weights and weights.absolute()))
    segment_method(
        options.method, replace(options.settings, device=None) if config.cluster else options.settings
    )
    settings = [options.method, weights_digest(options.method, weights), options.settings.absorb]
    settings += [options.settings.proposals, options.live, options.fps, moseg.__version__]
    key = digest_of([settings, {kind: str(value) for kind, value in vars(outputs).items() if value}])
    result, done = SegmentResult(footage, {"results": root}), itertools.count(1)

    def task(name: str) -> Task[_Tally | MosegError]:
        outcome = yield from _segment_task(name, footage.place(name), options, outputs, folder, key, result)
        on_progress(next(done), len(footage.names), "videos")
        return outcome

    with (
        OutputDir(root, overwrite) as folder,
        closing(run_tasks(map(task, footage.names), len(footage.names), config)) as outcomes,
    ):
        for name, outcome in zip(footage.names, outcomes, strict=True):
            if isinstance(outcome, MosegError):
                result.unread.append(Unread(name, 0, None, str(outcome).removeprefix(f"{absolute(name)}: ")))
                continue
            result.videos += 1
            result.frames += outcome.frames
            result.moving += outcome.moving
            result.unread += [Unread(name, *gap) for gap in outcome.gaps]
    return result


def _segment_task(
    name: str,
    place: Path,
    options: _Options,
    outputs: SegmentOutputs,
    folder: OutputDir,
    key: str,
    result: SegmentResult,
) -> Task[_Tally | MosegError]:
    entry, stamp = place.as_posix(), stamp_of([name])
    if current := folder.current(entry, [stamp, key]):
        _log.info("%s: its results are current", name)
        result.reused += 1
        return _Tally(*current.result)
    if entry not in folder.entries and (earlier := released.segment_files(folder.root / place)):
        folder.record(entry, earlier)
    _log.info("%s: segmenting", name)
    scratch = folder.scratch(entry)
    (outcome,) = yield [partial(_segment_job, absolute(name), options, outputs, scratch)]
    if isinstance(outcome, MosegError):
        return outcome
    keep = not folder.overwrite or bool(outcome.gaps)
    try:
        result.set_aside += folder.replace(
            entry, scratch, place, [stamp, key], list(outcome), place if keep else None
        )
    except MosegError as error:  # a file of the user's is in the way
        if isinstance(error, OutputError):
            raise
        return error
    return _Tally(*outcome)


def _segment_job(path: Path, options: _Options, outputs: SegmentOutputs, folder: Path) -> _Tally:
    check_shared(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)  # what a worker left that died before it could answer
    method, source = segment_method(options.method, options.settings), open_source(path, options.fps)
    with files.atomic_folder(folder) as scratch:
        outputs = outputs.within(scratch)
        with files.writing(folder):
            (outputs.masks or scratch).mkdir(exist_ok=True)
        return _write(source, method, options.live, outputs, lambda frames: None)
