"""A room and its actors in MuJoCo's renderer. Every mesh is a skin, the one kind that needs no volume."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Mask, Size
from moseg.synth import meshes
from moseg.synth.composition.cameras import View
from moseg.synth.composition.clothing import Actor
from moseg.synth.composition.gait import Pose
from moseg.synth.composition.lighting import Illumination
from moseg.synth.composition.props import Prop
from moseg.synth.environment.room import Room
from moseg.synth.meshes import Array, Mesh
from moseg.synth.rendering import opengl

NEAR, FAR = 0.1, 65.0  # metres; the far one fits 16 bits of millimetres
LIGHTS = 8
ROOM, ACTORS, HIDDEN, PROPS = range(4)  # MuJoCo's groups


@contextmanager
def staged(room: Room, actors: Sequence[Actor], size: Size, props: Sequence[Prop] = ()) -> Iterator["Stage"]:
    """Load a room, its actors and its props into the renderer for as long as the block lasts."""
    cast = [*actors, *(prop.actor for prop in props)]
    with opengl.context() as mujoco:
        model = _model(mujoco, room, cast, size)
        context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        try:
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
            context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
            stage = Stage(mujoco, model, context, room, cast, size)
            stage.pose([None] * len(actors) + [prop.pose for prop in props], PROPS)
            yield stage
        finally:
            context.free()


class Stage:
    """The renderer, with a room and its actors loaded."""

    def __init__(
        self, mujoco: Any, model: Any, context: Any, room: Room, actors: Sequence[Actor], size: Size
    ):
        self._mujoco, self._model, self._context, self._size = mujoco, model, context, size
        self._data, self._scene = mujoco.MjData(model), mujoco.MjvScene(model, model.nskin)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._materials = list(room.surfaces)  # actors are the first skins, and these the rest
        self._first_bones = np.cumsum([0] + [len(actor.joints) for actor in actors])
        self._actors = len(actors)

    def aim(self, view: View) -> None:
        """Set the camera."""
        self._model.cam_pos[0] = view.position
        self._mujoco.mju_mat2Quat(self._model.cam_quat[0], (view.axes.T * [1, -1, -1]).ravel())
        self._model.cam_fovy[0] = math.degrees(2 * math.atan(view.size[1] / 2 / view.focal))

    def light(self, illumination: Illumination) -> None:
        """Set the lights."""
        model = self._model
        model.light_active[:] = np.arange(LIGHTS) < len(illumination.lights)
        model.light_ambient[0] = illumination.ambient
        kinds = self._mujoco.mjtLightType
        for index, light in enumerate(illumination.lights):
            model.light_type[index] = kinds.mjLIGHT_SPOT if light.reach else kinds.mjLIGHT_DIRECTIONAL
            model.light_pos[index], model.light_dir[index] = light.position, light.direction
            model.light_diffuse[index], model.light_castshadow[index] = light.colour, light.casts
            model.light_attenuation[index] = 1, 0, (light.reach or math.inf) ** -2
        for index, material in enumerate(self._materials, self._actors):
            if material.glow:
                # Light would add to the glow, so the surface reflects next to none and emits the more.
                model.mat_rgba[index, :3] = illumination.glow[material.glow] / 100
                model.mat_emission[index] = 100

    def pose(self, poses: Sequence[Pose | None], group: int = ACTORS) -> None:
        """Set the pose of the first actors, and their group. None hides an actor."""
        for index, pose in enumerate(poses):
            self._model.skin_group[index] = group if pose else HIDDEN
            if pose:
                for bone, turn in enumerate(pose.turns, self._first_bones[index]):
                    self._mujoco.mju_mat2Quat(self._data.mocap_quat[bone], turn.ravel())
                self._data.mocap_pos[slice(*self._first_bones[index : index + 2])] = pose.points

    def colour(self, actors: bool, shadows: bool = True) -> Image:
        """Render the room as BGR, with or without the actors."""
        image = self._draw([ROOM, PROPS, ACTORS] if actors else [ROOM, PROPS], shadows=shadows)
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR)

    def geometry(self, group: int) -> tuple[Mask, Floats]:
        """Return each pixel's skin, counted from 1, and its distance along the camera's axis."""
        width, height = self._size
        depth = np.empty((height, width), np.float32)
        skins = cv2.extractChannel(self._draw([group], depth=depth), 0)
        return skins, 1 / (cv2.flip(depth, 0) * np.float32(1 / NEAR - 1 / FAR) + np.float32(1 / FAR))

    def _draw(self, groups: list[int], shadows: bool = False, depth: Floats | None = None) -> Image:
        mujoco, model, scene = self._mujoco, self._model, self._scene
        self._options.skingroup[:] = [group in groups for group in range(len(self._options.skingroup))]
        mujoco.mj_kinematics(model, self._data)
        mujoco.mj_camlight(model, self._data)
        mujoco.mjv_updateScene(
            model, self._data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, scene
        )
        for geom in scene.geoms[: scene.ngeom]:
            geom.segid = geom.objid
            if geom.objid >= self._actors and not self._materials[geom.objid - self._actors].casts:
                geom.category = mujoco.mjtCatBit.mjCAT_DECOR
        flags = mujoco.mjtRndFlag
        scene.flags[flags.mjRND_SHADOW] = shadows
        scene.flags[flags.mjRND_SEGMENT] = scene.flags[flags.mjRND_IDCOLOR] = depth is not None
        width, height = self._size
        image, area = np.empty((height, width, 3), np.uint8), mujoco.MjrRect(0, 0, width, height)
        mujoco.mjr_render(area, scene, self._context)
        mujoco.mjr_readPixels(image, depth, area, self._context)
        return cv2.flip(image, 0)


def _model(mujoco: Any, room: Room, actors: Sequence[Actor], size: Size) -> Any:
    spec = mujoco.MjSpec()
    spec.stat.extent = 1  # the unit of the distances below
    visual = spec.visual
    visual.global_.offwidth, visual.global_.offheight = size
    visual.map.znear, visual.map.zfar = NEAR, FAR
    # Whatever a shadow map misses is lit, so the sun's holds the whole room. A lamp's takes in 142 degrees.
    visual.map.shadowclip, visual.map.shadowscale = math.hypot(room.width, room.depth) / 2 + 1.5, 0.8
    visual.quality.shadowsize, visual.quality.offsamples = max(2 * max(size), 512), 4
    visual.headlight.active = False
    spec.worldbody.add_camera()
    for _ in range(LIGHTS):
        spec.worldbody.add_light(cutoff=89, exponent=0.7, specular=[0, 0, 0])
    for index, actor in enumerate(actors):
        bones = [
            spec.worldbody.add_body(name=f"{index} {bone}", mocap=True).name
            for bone in range(len(actor.joints))
        ]
        _add_skin(mujoco, spec, actor.mesh, actor.texture, bones, actor.joints, actor.weights).group = HIDDEN
    for material, parts in room.surfaces.items():
        mesh = meshes.join(parts)
        weights = np.ones((len(mesh.vertices), 1))
        _add_skin(mujoco, spec, mesh, material.texture, ["world"], np.zeros((1, 3)), weights).group = ROOM
    return spec.compile()


def _add_skin(
    mujoco: Any, spec: Any, mesh: Mesh, texture: Array, bones: list[str], joints: Array, weights: Array
) -> Any:
    name = str(len(spec.skins))
    pixels = (np.clip(np.array(texture, ndmin=3), 0, 1) * 255).round().astype(np.uint8)
    height, width, _ = pixels.shape
    picture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height)
    picture.data = pixels.tobytes()
    spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    skin = spec.add_skin(name=name, material=name)
    skin.vert, skin.texcoord, skin.face = mesh.vertices.ravel(), mesh.uv.ravel(), mesh.faces.ravel()
    skin.bodyname, skin.bindpos, skin.bindquat = bones, joints.ravel(), [1, 0, 0, 0] * len(bones)
    skin.vertid = [np.flatnonzero(column).tolist() for column in weights.T]
    skin.vertweight = [column[column > 0].tolist() for column in weights.T]
    return skin
