"""The per-frame step."""

import math
from collections.abc import Callable

import numpy as np

from moseg.arrays import Floats, Image, Mask, Size, size_of
from moseg.errors import needs_extra
from moseg.methods.base import ABSORB, Method, MethodSettings, State
from moseg.methods.logits import Logits, Patch
from moseg.methods.plate import checked
from moseg.methods.scene import camera
from moseg.methods.scene.background import MEMORY, BackgroundModel
from moseg.methods.scene.bootstrap import ENOUGH, align, bootstrap
from moseg.methods.scene.camera import IDENTITY
from moseg.methods.scene.camera_tracker import LAG, SOON, CameraTracker
from moseg.methods.scene.closer_look import CloserLook
from moseg.methods.scene.detail import DetailPlate
from moseg.methods.scene.grid import CELL, cell_peaks, clear_of, deviation, peak_deviation, probability
from moseg.methods.scene.learning import Observation, learn
from moseg.methods.scene.mask import decide
from moseg.methods.scene.propagation import Keyframe
from moseg.methods.scene.runtime import (
    DEFAULT_WEIGHTS,
    CpuNetwork,
    NetworkInputs,
    Prediction,
    Predictor,
    Weights,
)
from moseg.methods.scene.scene_change import SceneChangeDetector
from moseg.methods.scene.sparse import NOTHING, SparseNetwork
from moseg.methods.scene.stopped import as_just_arrived
from moseg.methods.working import is_blank, shrink, working_size
from moseg.video import Source

# In seconds.
BOOTSTRAP_SPANS = (40.0, 2.0)  # the second is for a camera that soon leaves its first view
YOUNG = 2.0  # a scene that has been seen for less is updated every `SOON`
UPDATE_EVERY = 0.19  # and an older one this often
DETAIL_EVERY = (2.0, 10.0)  # at first, and later
MOVING_MEMORY = 0.3  # since parallax soon dates what a moving camera saw

BOOTSTRAP_FRAMES = 24
MOST_PIXELS = 512 * 288  # a closer look makes up for what large frames lose
# A cell has changed if it is this many spreads and grey levels from the background. Most frames look only for
# plain changes. A slight one waits for the next sweep, and if it is foreground it is followed from then on.
PLAIN, SLIGHT = (3.5, 12.0), (2.5, 4.0)
STIR = 0.05  # the share of the foreground that may change, between sweeps, without a new mask
ALWAYS = 30.0  # grey levels that count in a sweep however restless the place
HELD = -1.0  # the logit above which a cell is looked at again in the next frame
FAR = 0.06  # of the frame's length: a camera that has moved further takes the scene along


class SceneMethod(Method):
    """The default method: a small network compares each frame with a background model."""

    name, takes = "scene", ("weights", "absorb", "device")

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self._weights = Weights(settings.weights or DEFAULT_WEIGHTS)
        self._on_cpu = settings.device in (None, "cpu")
        if not self._on_cpu:
            with needs_extra(f"device {settings.device}", "gpu"):
                from moseg.methods.scene.batched import batcher

            self._network: Predictor = batcher(settings.weights or DEFAULT_WEIGHTS, settings.device)
        self._absorb = settings.absorb or ABSORB
        self.witness: Callable[[NetworkInputs, Prediction], None] | None = None
        """Training watches the network's inputs and outputs through this."""

    def start(self, image: Image) -> None:
        self._start(image, working_size(size_of(image), MOST_PIXELS))

    def _start(self, image: Image, working: Size) -> None:
        self._size, self._working = size_of(image), working
        if self._on_cpu:
            self._network = CpuNetwork(self._weights, self.settings.threads)
        self._sparse = SparseNetwork(self._network, self._working)
        self._closer = CloserLook(self._network, self._size, self._working)
        self._scene = BackgroundModel.of(shrink(image, self._working))
        self._plate = DetailPlate(image, self._working)
        # Each cell's highest logit at the last inference.
        self._former = np.full_like(self._scene.spread, NOTHING)
        self.logits = Logits.empty(self._size)
        self._keyframe = Keyframe(self._scene.background, self.logits, -math.inf)
        self._tracker, self._changes = CameraTracker(), SceneChangeDetector()
        self._time = self._update_due = self._sweep_due = self._detail_due = -math.inf
        self._unlearnt = 0.0  # seconds of video since the last update

    def bootstrap(self, source: Source, first: Image) -> None:
        self.start(first)
        for span in BOOTSTRAP_SPANS:
            pairs = [
                (shrink(before.image, self._working), shrink(now.image, self._working))
                for before, now in source.sample(BOOTSTRAP_FRAMES, span, LAG)
            ]
            samples = align(self._scene.background, pairs)
            if len(samples) >= min(ENOUGH, len(pairs)):
                break
        if samples:
            self._scene = bootstrap(self._network, samples)

    def apply(self, image: Image, time: float, rate: float | None) -> Mask:
        now, tracker = shrink(image, self._working), self._tracker
        self._now = now
        interval, self._time = time - self._time if self._time > -math.inf else LAG, time
        if is_blank(now):
            self.logits, self._sweep_due = Logits.empty(self._size), time
            return self.logits.mask()
        before = tracker.see(now, time, self._scene.background, self._changes.adrift)
        if rate != 0:
            self._unlearnt += interval
            self._keep_in_view(now, time)
        background = camera.warp(self._scene.background, tracker.pose, now)
        spread = camera.warp(self._scene.spread, tracker.pose, self._scene.spread, CELL)
        inputs = NetworkInputs(now, before, background, spread)
        sweep = time >= self._sweep_due or self.witness is not None
        if not sweep and (reused := self._reuse(inputs)):
            self.logits = reused
            return reused.mask()
        found, patches = self._infer(image, inputs, sweep)
        if self.witness:
            self.witness(inputs, found)
        if rate != 0:
            if time >= self._update_due:
                memory, absorb = (MEMORY, self._absorb) if rate is None else (interval / rate,) * 2
                self._update(now, before, found, memory, absorb)
            if time >= self._detail_due and tracker.pose is IDENTITY:
                self._detail_due = time + float(np.clip(time / 4, *DETAIL_EVERY))
                self._plate.gather(image, now, self._scene.background)
        self.logits = decide(found.foreground, inputs, self.logits, patches)
        self._keyframe = Keyframe(now, self.logits, time)
        return self.logits.mask()

    @property
    def _held(self) -> Floats:
        """The cells that are looked at again, whether or not they have changed."""
        held: Floats = self._former > HELD
        return held

    def _reuse(self, inputs: NetworkInputs) -> Logits | None:
        """Return the last inference's logits if they still hold, as they are or moved along."""
        now, _, background, spread = inputs
        plain = PLAIN[0] * spread + PLAIN[1]
        limit = np.where(self._held, SLIGHT[0] * spread + SLIGHT[1], plain)
        changed = peak_deviation(now, self._keyframe.image) > limit
        if np.count_nonzero(changed) <= STIR * np.count_nonzero(self._held):
            return self._keyframe.logits
        if self.camera_moves():  # flow across the whole view is too coarse at an object's outline
            return None
        return self._keyframe.propagate(now, background, plain, self._time)

    def _infer(self, image: Image, inputs: NetworkInputs, sweep: bool) -> tuple[Prediction, list[Patch]]:
        """Run the network where the frame has changed, and then more closely on the smallest changes."""
        peaks = peak_deviation(inputs.now, inputs.background)
        if sweep:
            self._sweep_due = self._time + UPDATE_EVERY
            limit = np.minimum(SLIGHT[0] * inputs.spread + SLIGHT[1], ALWAYS)
        else:
            limit = PLAIN[0] * inputs.spread + PLAIN[1]
        active = ((peaks > limit) | self._held).view(np.uint8)
        if self._tracker.pose is IDENTITY:
            inputs = as_just_arrived(inputs, self._former)
        # A GPU batches whole frames, which are all of one size.
        found = self._sparse(inputs, active) if self._on_cpu else self._network(*inputs)
        patches = []
        if self._closer.is_useful and self._tracker.pose is IDENTITY:
            patches = self._closer.examine(image, self._plate, inputs, active, found.foreground)
        self._former = cell_peaks(found.foreground)
        return found, patches

    def _keep_in_view(self, now: Image, time: float) -> None:
        """Move the scene to where the camera points, but seldom, since every move blurs it."""
        pose = self._tracker.pose
        if pose is IDENTITY:
            return
        if not self._tracker.moving(time) or camera.travel(pose, self._working) > FAR * max(self._working):
            self._scene, self._tracker.pose = self._scene.moved(pose, now), IDENTITY
            self._scene.age = np.minimum(self._scene.age, MOVING_MEMORY)

    def _update(self, now: Image, before: Image, found: Prediction, memory: float, absorb: float) -> None:
        scene, tracker = self._scene, self._tracker
        seconds, self._unlearnt = self._unlearnt, 0
        tracker.clear = clear_of(found.foreground)
        seen = Observation(now, tracker.clear, probability(found.ghost), deviation(now, before))
        if tracker.pose is not IDENTITY:
            back = np.linalg.inv(tracker.pose)
            cells = (camera.warp(layer, back, layer * 0, CELL) for layer in seen[1:])
            seen = Observation(camera.warp(now, back, scene.background), *cells)
        scene.expose(seen.now, seen.clear)
        distance = deviation(seen.now, scene.background)
        if successor := self._changes.successor(scene, now, seen, distance, seconds):
            self._scene, self._changes = successor, SceneChangeDetector(scene)
            tracker.pose, tracker.clear = IDENTITY, None
            self._detail_due = self._time
        elif not self._changes.elsewhere:
            learn(scene, seen, distance, seconds, memory, absorb)
        unsettled = self._changes.adrift or self._scene.age.mean() < YOUNG
        self._update_due = self._sweep_due = self._time + (SOON if unsettled else UPDATE_EVERY)

    def shrunk(self, image: Image) -> Image:
        return self._now

    def camera_moves(self) -> bool:
        return self._tracker.moving(self._time)

    def background(self) -> Image:
        return self._plate.sharpen(self._scene.background)

    def state(self) -> State:
        return self._scene.arrays() | {"plate": self._plate.image}

    def restore(self, state: State, size: Size) -> None:
        working = size_of(state["colours"])  # an older scene may have been kept larger
        if working not in (working_size(size, MOST_PIXELS), working_size(size)):
            raise ValueError("wrong colours")
        self._start(checked(state["plate"], size), working)
        self._scene = self._scene.replaced(state)
