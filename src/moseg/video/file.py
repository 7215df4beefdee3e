"""Video files, through PyAV."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from moseg.arrays import Image
from moseg.errors import MosegError
from moseg.video.decoder import Decoder
from moseg.video.source import DEFAULT_FPS, Gap, Picture, Source, check_size, pair_indices

TEXT_FORMATS = {"adf", "bin", "idf", "tty", "xbin"}  # FFmpeg would play a text file as ANSI art
SAMPLE_PIXELS = 150 * 1920 * 1080  # sampling decodes about this much at most, so the first mask comes soon


class VideoFile(Source):
    def __init__(self, path: Path, fps: float | None = None):
        self.path, self.name, self._fps = path, str(path), fps
        with self._open() as decoder:
            first = next(decoder.frames(decoder.packets()), None)
            if first is None:
                raise MosegError(f"{path}: none of its frames can be decoded")
            self._stored = first[1].width, first[1].height
            check_size(self._stored, self.name)
            self._transposed, self._flip = _orientation(first[1])
            aspect = decoder.stream.sample_aspect_ratio or Fraction(1)
            self.pixel_aspect = Fraction(aspect.numerator, aspect.denominator) ** (
                -1 if self._transposed else 1
            )
            self.count = decoder.expected_count()

    @contextmanager
    def _open(self, gaps: list[Gap] | None = None) -> Iterator[Decoder]:
        if not self.path.stat().st_size:
            raise MosegError(f"{self.path}: is empty")
        try:
            # "file:" keeps a colon in a name from being read as a protocol; a playlist may not reach out.
            container = av.open(
                f"file:{self.path}",
                container_options={"protocol_whitelist": "file"},
                metadata_errors="ignore",
            )
        except PermissionError:
            raise MosegError(f"{self.path}: no permission to read it") from None
        except av.FFmpegError:
            raise MosegError(f"{self.path}: not a video, or its header is damaged or missing") from None
        with container:
            streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
            if not streams or container.format.name in TEXT_FORMATS:
                raise MosegError(f"{self.path}: holds no video")
            best = container.streams.best("video")
            stream = next((s for s in streams if s is best), streams[0])
            if stream.codec_context is None:
                raise MosegError(f"{self.path}: its video is in a codec that cannot be decoded")
            check_size((stream.width, stream.height), self.name)
            rate = self._fps or float(stream.guessed_rate or DEFAULT_FPS)
            yield Decoder(container, stream, rate, [] if gaps is None else gaps)

    def _converter(self) -> Callable[[av.VideoFrame], Image]:
        reformatter = VideoReformatter()  # kept, because setting one up costs more than using it

        def convert(frame: av.VideoFrame) -> Image:
            # The default filter takes a path that is four times slower, even with nothing to scale.
            image: Image = reformatter.reformat(
                frame, *self._stored, "bgr24", interpolation="FAST_BILINEAR", threads=1
            ).to_ndarray()
            if self._transposed:
                image = cv2.transpose(image)
            return np.ascontiguousarray(image) if self._flip is None else cv2.flip(image, self._flip)

        return convert

    def read(self, gaps: list[Gap]) -> Iterator[Picture]:
        convert = self._converter()
        with self._open(gaps) as decoder:
            for time, frame in decoder.frames(decoder.packets()):
                yield Picture(time, convert(frame))

    def sample(self, count: int, span: float, lag: float) -> Iterator[tuple[Picture, Picture]]:
        # A pass over the packets costs little beside decoding, and unlike seeking it works in every format.
        keys, step = self._outline(span, count)
        pairs = pair_indices(len(keys), count, round(lag / step))
        runs = _plan(keys, pairs, SAMPLE_PIXELS // math.prod(self._stored))
        convert = self._converter()
        with self._open() as decoder:
            packets = enumerate(decoder.packets())
            for start, wanted in runs.items():
                held: dict[int, Picture] = {}
                ends = {second: first for first, second in wanted}
                needed = {index for pair in wanted for index in pair}
                frames = decoder.frames(_between(packets, start, max(ends)))
                for index, (_, frame) in enumerate(frames, start):
                    if index in needed:
                        held[index] = Picture(index * step, convert(frame))
                    if index in ends:
                        yield held[ends[index]], held[index]
                        held = {key: picture for key, picture in held.items() if key > ends[index]}
                decoder.stream.codec_context.flush_buffers()

    def _outline(self, span: float, fewest: int) -> tuple[list[bool], float]:
        """Return which packets of the first `span` seconds are key frames, and their mean spacing."""
        keys: list[bool] = []
        with self._open() as decoder:
            first, elapsed = None, 0.0
            for packet in decoder.packets():
                stamp = decoder.seconds(packet.dts)
                first = stamp if first is None else first
                elapsed = len(keys) * decoder.step if stamp is None or first is None else abs(stamp - first)
                keys.append(packet.is_keyframe)
                if elapsed > span and len(keys) >= fewest:
                    break
            return keys, elapsed / max(len(keys) - 1, 1) or decoder.step


def _plan(keys: list[bool], pairs: list[tuple[int, int]], budget: int) -> dict[int, list[tuple[int, int]]]:
    """Group pairs into runs of packets that each start at a key frame.

    Where decoding up to every pair would pass the budget of frames, pairs move closer to their key frames.
    """
    latest_key = np.maximum.accumulate(np.where(keys, np.arange(len(keys)), 0)).tolist()
    depths = {latest_key[first]: first - latest_key[first] for first, _ in pairs}
    lags = {latest_key[first]: second - first for first, second in pairs}
    share = min(max(budget - sum(lags.values()), budget / 4) / max(sum(depths.values()), 1), 1)
    runs: dict[int, list[tuple[int, int]]] = {}
    start = end = -1
    for first, second in pairs:
        key = latest_key[first]
        moved = key + int((first - key) * share)
        start = key if key > end else start
        end = moved + second - first
        if (moved, end) not in runs.setdefault(start, []):
            runs[start].append((moved, end))
    return runs


def _between(
    packets: Iterable[tuple[int, "av.Packet[av.VideoStream]"]], start: int, end: int
) -> Iterator["av.Packet[av.VideoStream]"]:
    for index, packet in packets:
        if index >= start:
            yield packet
        if index >= end:
            return


def _orientation(frame: av.VideoFrame) -> tuple[bool, int | None]:
    """Return whether to transpose, and then how to `cv2.flip`, to show a frame as a player does."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
    transposed = abs(b) > abs(a)
    across, down = (c < 0, b < 0) if transposed else (a < 0, d < 0)
    return transposed, {(True, True): -1, (True, False): 1, (False, True): 0}.get((across, down))
