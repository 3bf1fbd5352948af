"""Pictures of an environment's states.

gymnax's own visualiser needs pygame and leaves out Reacher and Swimmer, so the physical tasks are
sketched here. Any other environment is shown as what the agent observes, unless it has `frames`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from jaxrl.envs.task import Task

_SIZE = 256
_BODY, _GOAL, _OTHER = "#0072B2", "#009E73", "#999999"
_CHANNELS = np.array([[0, 114, 178], [230, 159, 0], [0, 158, 115], [213, 94, 0], [204, 121, 167]])


class _Sketch:
    """A square picture of the plane from -reach to reach, with y pointing up."""

    def __init__(self, reach: float) -> None:
        self.image, self.reach = Image.new("RGB", (2 * _SIZE, 2 * _SIZE), "white"), reach
        self.pen = ImageDraw.Draw(self.image)

    def pixel(self, point: Any) -> tuple[float, float]:
        return _SIZE * (1 + float(point[0]) / self.reach), _SIZE * (
            1 - float(point[1]) / self.reach
        )

    def line(self, points: Any, colour: str = _BODY, width: int = 14) -> None:
        self.pen.line([self.pixel(point) for point in points], colour, width, joint="curve")

    def dot(self, point: Any, colour: str = _BODY, radius: float = 14) -> None:
        self.pen.circle(self.pixel(point), radius, colour)

    def arm(self, angles: Any, start: Any = (0, 0)) -> None:
        """Links of length 1, at angles from the x axis."""
        joints = np.cumsum([start, *((np.cos(angle), np.sin(angle)) for angle in angles)], axis=0)
        self.line(joints)
        for joint in joints:
            self.dot(joint, radius=11)


def _cart_pole(sketch: _Sketch, state: Any, params: Any) -> None:
    sketch.line([(-params.x_threshold, -0.1), (params.x_threshold, -0.1)], _OTHER, 3)
    sketch.line([(state.x - 0.3, 0), (state.x + 0.3, 0)], _OTHER, 24)
    sketch.arm([np.pi / 2 - state.theta], (state.x, 0))


def _mountain_car(sketch: _Sketch, state: Any, params: Any) -> None:
    def hill(x: float) -> tuple[float, float]:
        return x + 0.3, 0.3 * np.sin(3 * x)

    sketch.line(map(hill, np.linspace(params.min_position, params.max_position)), _OTHER, 4)
    sketch.dot(hill(params.goal_position), _GOAL)
    sketch.dot(hill(float(np.squeeze(state.position))))


def _point_robot(sketch: _Sketch, state: Any, params: Any) -> None:
    sketch.dot(state.goal, _GOAL, _SIZE * params.goal_radius / sketch.reach)
    sketch.dot(state.pos)


def _reacher(sketch: _Sketch, state: Any, params: Any) -> None:
    sketch.dot(state.goal_xy, _GOAL)
    sketch.arm(state.angles)


def _swimmer(sketch: _Sketch, state: Any, params: Any) -> None:
    for urchin in state.urchin_xys:
        sketch.dot(urchin, _OTHER, 24)
    sketch.dot(state.goal_xy, _GOAL)
    sketch.dot(state.xy)


def _acrobot(sketch: _Sketch, state: Any, params: Any) -> None:
    sketch.line([(-2, 1), (2, 1)], _GOAL, 3)
    sketch.arm(np.cumsum([state.joint_angle1, state.joint_angle2]) - np.pi / 2)


_SCENES: dict[str, tuple[float, Callable[[_Sketch, Any, Any], None]]] = {
    "Pendulum-v1": (1.3, lambda sketch, state, _: sketch.arm([np.pi / 2 + state.theta])),
    "CartPole-v1": (2.6, _cart_pole),
    "Acrobot-v1": (2.3, _acrobot),
    "MountainCar-v0": (1.0, _mountain_car),
    "MountainCarContinuous-v0": (1.0, _mountain_car),
    "PointRobot-misc": (1.4, _point_robot),
    "Reacher-misc": (2.3, _reacher),
    "Swimmer-misc": (1.6, _swimmer),
}


def frames(task: Task, states: list[Any], observations: list[np.ndarray]) -> list[np.ndarray]:
    """One height × width × 3 array of bytes for each state. The observations are flat."""
    if hasattr(task.env, "frames"):
        return task.env.frames(states, task.params)
    if getattr(task.env, "name", None) not in _SCENES:
        return _observed(np.array(observations), task.spaces.obs_shapes)
    reach, draw = _SCENES[task.env.name]
    pictures = []
    for state in states:
        draw(sketch := _Sketch(reach), state, task.params)
        pictures.append(np.asarray(sketch.image.reduce(2)))
    return pictures


def _observed(flat: np.ndarray, shapes: tuple[tuple[int, ...], ...]) -> list[np.ndarray]:
    """A grid as it is, with a colour for each channel, and anything else as a row of cells."""
    grid = shapes[0][:2] if len(shapes) == 1 and len(shapes[0]) > 1 else (1, flat.shape[1])
    cells = flat.reshape(len(flat), *grid, -1)
    cells = (cells - cells.min()) / (np.ptp(cells) or 1)
    inks = 255 - np.resize(_CHANNELS, (cells.shape[-1], 3))
    images = np.clip(255 - cells @ inks, 0, 255).astype(np.uint8)
    return [
        np.asarray(Image.fromarray(x).resize((_SIZE, _SIZE), Image.Resampling.NEAREST))
        for x in images
    ]
