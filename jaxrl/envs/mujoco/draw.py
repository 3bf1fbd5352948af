"""The script that `rendering.py` runs: a job on standard input becomes a file of pictures."""

import pickle
import sys

import mujoco
import numpy as np


def main(path: str) -> None:
    model, poses, height, width = pickle.load(sys.stdin.buffer)
    data = mujoco.MjData(model)
    # A model's first camera follows its body, if that travels. -1 frames the whole scene.
    camera = 0 if model.ncam else -1
    pictures = np.empty((len(poses), height, width, 3), np.uint8)
    with mujoco.Renderer(model, height, width) as renderer:
        for pose, picture in zip(poses, pictures, strict=True):
            for name, value in pose.items():
                getattr(data, name)[:] = value
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, camera)
            renderer.render(out=picture)
    np.save(path, pictures)


if __name__ == "__main__":
    main(sys.argv[1])
