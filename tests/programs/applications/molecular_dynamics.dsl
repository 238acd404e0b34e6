"""Lennard-Jones particles under velocity Verlet, with forces summed over pairs."""
import numpy as np

def forces(r, box):
    f = np.zeros_like(r)
    energy = 0
    for i in range(len(r) - 1):
        d = r[i] - r[i + 1:]
        d -= box * np.round(d / box)
        r2 = np.einsum("ij,ij->i", d, d)
        near = r2 < 6.25
        inv6 = 1 / r2[near] ** 3
        pair = (48 * inv6 * (inv6 - 0.5) / r2[near])[:, None] * d[near]
        f[i] += pair.sum(axis=0)
        f[i + 1:][near] -= pair
        energy += np.sum(4 * inv6 * (inv6 - 1))
    return f, energy

def main(start: f64[n, 3], steps: int):
    box, dt = 6.0, 0.005
    r, v = start.copy(), np.zeros((n, 3))
    f, potential = forces(r, box)
    energies = np.empty(steps)
    for t in range(steps):
        v += 0.5 * dt * f
        r += dt * v
        r %= box
        f, potential = forces(r, box)
        v += 0.5 * dt * f
        energies[t] = potential + 0.5 * (v**2).sum()
    return r, energies

# tolerance: 1e-9
# call: [[0,0,0],[1.1,0,0.1],[0,1.2,0],[5,5.5,0.3],[3,3,3]] 3
# want: [[5.999723312607727,0.00017813628023863516,3.00396187359687e-05],[1.100071081582146,5.5131539085262444e-05,0.10000858236825225],[4.2597969470612356e-05,1.199675701153285,7.947923238659248e-06],[5.000163007840658,5.500091031027391,0.2999534300897731],[3.0,3.0,3.0]]
# want: [-3.1540257852852283,-3.154026072573997,-3.154026546988717]
