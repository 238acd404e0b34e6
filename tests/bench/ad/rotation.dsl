"""Rotation by an axis-angle vector, for ba and ht."""

import numpy as np


def rotate(r, v):
    """Turns v, or each of its rows, about r by the length of r, which is not 0."""
    angle = np.sqrt(r @ r)
    axis = r / angle
    along = (v @ axis)[..., None] * axis
    return v * np.cos(angle) + np.cross(axis, v) * np.sin(angle) + along * (1 - np.cos(angle))
