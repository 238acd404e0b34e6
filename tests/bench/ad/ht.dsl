"""Hand tracking: a tall Jacobian by forward mode, through a tree of transforms.

With no rows in `us`, a correspondence is a vertex; otherwise it is a triangle.
"""

import numpy as np
from rotation import rotate

BONES = 22
PARENTS = np.array([-1, 0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19, 0])


def joint(flexion, abduction):
    cx, sx, cz, sz = np.cos(flexion), np.sin(flexion), np.cos(abduction), np.sin(abduction)
    return np.array([[cz, -sz * cx, sz * sx, 0], [sz, cz * cx, -cz * sx, 0], [0, sx, cx, 0], [0, 0, 0, 1]])


def vertices(theta, relatives, inverses, positions, weights, mirrored):
    flexion, abduction = np.zeros(BONES), np.zeros(BONES)
    flexion[2:21:4], abduction[2:21:4] = theta[6::4], theta[7::4]
    flexion[3:21:4], flexion[4:21:4] = theta[8::4], theta[9::4]
    absolutes = relatives @ vmap(joint)(flexion, abduction)
    for bone in range(1, BONES):
        absolutes[bone] = absolutes[PARENTS[bone]] @ absolutes[bone]
    blended = weights @ (absolutes @ inverses)[:, :3].reshape(BONES, 12)
    skinned = np.sum(blended.reshape(-1, 3, 4) * positions[:, None, :], axis=2)
    if mirrored:
        skinned[:, 0] *= -1
    r = theta[:3]
    return (rotate(r, skinned) if np.sqrt(r @ r) >= 1e-4 else skinned) + theta[3:6]


def residuals(theta, us, model, triangles, points, matches):
    hand = vertices(theta, *model)
    if len(us) == 0:
        return (points - hand[matches]).ravel()
    corners, u, v = triangles[matches], us[:, :1], us[:, 1:]
    return (
        points - (u * hand[corners[:, 0]] + v * hand[corners[:, 1]] + (1 - u - v) * hand[corners[:, 2]])
    ).ravel()


@export
def objective(
    theta: f64[26],
    us: f64[U, 2],
    relatives: f64[22, 4, 4],
    inverses: f64[22, 4, 4],
    positions: f64[V, 4],
    weights: f64[V, 22],
    mirrored: bool,
    triangles: i64[T, 3],
    points: f64[N, 3],
    matches: i64[N],
):
    model = relatives, inverses, positions, weights, mirrored
    return residuals(theta, us[:N], model, triangles, points, matches)


@export
def derivative(
    theta: f64[26],
    us: f64[U, 2],
    relatives: f64[22, 4, 4],
    inverses: f64[22, 4, 4],
    positions: f64[V, 4],
    weights: f64[V, 22],
    mirrored: bool,
    triangles: i64[T, 3],
    points: f64[N, 3],
    matches: i64[N],
):
    model = relatives, inverses, positions, weights, mirrored

    def shifted(p):
        """No residual depends on another's row of `us`, so one shift serves for a whole column."""
        return residuals(p[2:], us[:N] + p[:2], model, triangles, points, matches)

    return jacfwd(shifted)(np.concatenate([np.zeros(2), theta]))[:, 0 if U else 2 :]
