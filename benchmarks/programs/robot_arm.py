"""Forward kinematics of a six-joint arm along a trajectory, with 4x4 homogeneous transforms."""
import numpy as np


def make():
    t = np.linspace(0, 10, 2000)[:, None]
    angles = np.sin(t * [0.5, 0.7, 1.1, 1.3, 1.7, 1.9]) * [2, 1, 1, 2, 1, 3]
    links = np.tile(np.eye(4), (6, 1, 1))
    for link, a, d, twist in zip(links, [0, 0.4, 0.39, 0, 0, 0], [0.09, 0, 0, 0.11, 0.09, 0.08], [1.57, 0, 0, 1.57, -1.57, 0], strict=True):
        link[1:3, 1:3] = [[np.cos(twist), -np.sin(twist)], [np.sin(twist), np.cos(twist)]]
        link[:3, 3] = a, 0, d
    return angles, links


def run(angles, links):
    tool = np.array([0, 0, 0.15, 1])
    path = np.zeros((len(angles), 3))
    speed = np.zeros(len(angles))
    smooth = np.eye(4)
    R = np.eye(4)
    for n in range(len(angles)):
        T = np.eye(4)
        for j in range(6):
            c, s = np.cos(angles[n, j]), np.sin(angles[n, j])
            R[0, 0] = c
            R[0, 1] = -s
            R[1, 0] = s
            R[1, 1] = c
            T = T @ R @ links[j]
        smooth = 0.9 * smooth + 0.1 * T
        path[n] = (T @ tool)[:3]
        if n > 0:
            speed[n] = np.sqrt(((path[n] - path[n - 1]) ** 2).sum()) / 0.005
    return path, speed, smooth
