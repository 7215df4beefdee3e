"""Step three: frames and their labels. The empty room is redrawn only when the view or light changes."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Mask
from moseg.data.labelled import MOVING
from moseg.synth.composition import Scene
from moseg.synth.composition.cameras import View
from moseg.synth.composition.gait import Pose
from moseg.synth.rendering import geometry
from moseg.synth.rendering.stage import ACTORS, PROPS, ROOM, Stage, staged

SHADOW = 50  # CDnet's label
SHADOW_DIMMING = 0.9  # a pixel is shadow where those who move leave it less than this of its brightness
SOFTNESS = 1 / 400  # of a shadow's edge, as a share of the picture's longer side
SHADOW_REACH = 4  # metres outside the picture from which an actor is still drawn


class EmptyRoom:
    """The room with its props and no actor, for one view and one light."""

    def __init__(self, stage: Stage, view: View):
        self.view = view
        walls = stage.geometry(ROOM)[1]
        self.instances, depth = stage.geometry(PROPS)
        self.instances[depth >= walls] = 0
        self.depth = np.minimum(depth, walls)
        self.raw = stage.colour(actors=False)
        self._unshadowed = stage.colour(actors=False, shadows=False).astype(np.float32) + 1
        self._base = self._unshadowed * geometry.openness(self.depth, view)[..., None]

    @cached_property
    def image(self) -> Image:
        """The finished picture of the empty room."""
        return self.refined(self.raw)

    def refined(self, raw: Image) -> Image:
        """Soften the renderer's hard shadows, and darken the corners."""
        light = cv2.divide(raw, self._unshadowed, dtype=cv2.CV_32F)
        soft = cv2.GaussianBlur(light, (0, 0), SOFTNESS * max(self.view.size))
        return cv2.multiply(self._base, soft, dtype=cv2.CV_8U)


@dataclass(frozen=True)
class RenderedFrame:
    """One picture with its labels."""

    image: Image
    truth: Mask
    instances: Mask  # 0, or a place from 1 among the actors and then the props
    depth: Floats
    empty_room: EmptyRoom


def render(scene: Scene, fps: float) -> Generator[RenderedFrame, None, None]:
    """Yield frames without end."""
    with staged(scene.room, scene.crowd.actors, scene.mount.home.size, scene.props) as stage:
        state = None
        for index, poses in enumerate(scene.crowd.moments(fps)):
            view, lamps_on = scene.mount.view(index / fps), scene.lighting.lamps_on(index / fps)
            if state != (view, lamps_on):
                state = view, lamps_on
                stage.aim(view)
                stage.light(scene.lighting.illumination(lamps_on))
                empty_room = EmptyRoom(stage, view)
            yield render_frame(stage, empty_room, poses)


def render_frame(stage: Stage, empty_room: EmptyRoom, poses: Sequence[Pose | None]) -> RenderedFrame:
    """Render the actors in these poses, in front of the empty room."""
    stage.pose([p if p and empty_room.view.frames(p.points[:1], SHADOW_REACH)[0] else None for p in poses])
    raw = stage.colour(actors=True)
    instances, depth = stage.geometry(ACTORS)
    instances[depth >= empty_room.depth] = 0
    moving = cv2.compare(instances, np.zeros_like(instances), cv2.CMP_GT)

    # Actors colour the pixels next to their mask too. There, the room takes the shade of its surroundings.
    touched = cv2.dilate(moving, np.ones((3, 3), np.uint8))
    room = empty_room.refined(_filled(raw, empty_room.raw, touched))
    share = cv2.GaussianBlur(moving, (3, 3), 0).astype(np.float32) / 128
    share = np.where(moving, np.float32(1), np.minimum(share, 1))
    image = cv2.blendLinear(raw, room, share, 1 - share)

    shaded, empty = (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in (room, empty_room.image))
    truth = np.where(shaded + np.float32(1) < SHADOW_DIMMING * empty, np.uint8(SHADOW), np.uint8(0))
    truth[moving > 0] = MOVING
    instances = cv2.copyTo(instances, moving, empty_room.instances.copy())
    return RenderedFrame(image, truth, instances, np.minimum(depth, empty_room.depth), empty_room)


def _filled(raw: Image, empty: Image, hidden: Mask) -> Image:
    """Return the picture with the empty room where it is hidden, as shaded as the pixels around."""
    known = cv2.bitwise_not(hidden)
    now, before = (cv2.boxFilter(cv2.copyTo(p, known), cv2.CV_32F, (5, 5)) + 1e-3 for p in (raw, empty))
    return cv2.copyTo(cv2.multiply(empty, now / before, dtype=cv2.CV_8U), hidden, raw.copy())
