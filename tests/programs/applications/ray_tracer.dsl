"""A ray tracer over a constant scene, with recursion to a fixed depth."""
import numpy as np

SCENE = [
    {"centre": np.array([0.0, 0.0, 3.0]), "radius": 1.0, "colour": (1, 0.2, 0.2)},
    {"centre": np.array([1.5, 0.5, 2.5]), "radius": 0.6, "colour": (0.2, 0.2, 1)},
]
LIGHT = np.array([1, 1, -1]) / np.sqrt(3)

def unit(v):
    return v / np.linalg.norm(v)

def hit(sphere, origin, direction):
    offset = origin - sphere["centre"]
    b = offset @ direction
    gap = b * b - offset @ offset + sphere["radius"] ** 2
    if gap < 0:
        return np.inf
    t = -b - np.sqrt(gap)
    return t if t > 1e-6 else np.inf

def trace(origin, direction, depth=0):
    colour = np.zeros(3)
    if depth == 2:
        return colour
    distances = [hit(s, origin, direction) for s in SCENE]
    nearest = min(distances)
    for sphere, t in zip(SCENE, distances):
        if t == nearest and np.isfinite(t):
            point = origin + t * direction
            normal = unit(point - sphere["centre"])
            colour += np.asarray(sphere["colour"]) * max(normal @ LIGHT, 0.1)
            colour += 0.3 * trace(point, direction - 2 * (direction @ normal) * normal, depth + 1)
    return colour

def main(size: int):
    image = np.zeros((size, size, 3))
    for i, y in enumerate(np.linspace(-0.2, 0.3, size)):
        for j, x in enumerate(np.linspace(-0.2, 0.6, size)):
            image[i, j] = trace(np.zeros(3), unit(np.array([x, y, 1])))
    return image

# call: 3
# want: [[[0.1,0.020000000000000004,0.020000000000000004],[0.4490502093697084,0.08981004187394169,0.08981004187394169],[0.0,0.0,0.0]],[[0.3388032139722207,0.06776064279444415,0.06776064279444415],[0.8234110726145363,0.16468221452290727,0.16468221452290727],[0.020000000000000004,0.020000000000000004,0.1]],[[0.0,0.0,0.0],[0.0,0.0,0.0],[0.05788181663541935,0.05788181663541935,0.28940908317709674]]]
