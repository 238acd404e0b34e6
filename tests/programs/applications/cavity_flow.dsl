"""Lid-driven cavity flow, with a pressure solver that iterates to a tolerance."""
import numpy

def pressure(p, b, dx):
    change = 1
    sweeps = 0
    while change > 1e-3 and sweeps < 50:
        pn = p.copy()
        p[1:-1, 1:-1] = (pn[1:-1, 2:] + pn[1:-1, 0:-2] + pn[2:, 1:-1] + pn[0:-2, 1:-1]
                         - dx**2 * b[1:-1, 1:-1]) / 4
        p[:, -1] = p[:, -2]
        p[0, :] = p[1, :]
        p[:, 0] = p[:, 1]
        p[-1, :] = 0
        change = numpy.abs(p - pn).max()
        sweeps += 1
    return p

def main(nx: int, nt: int):
    dx, dt, nu = 2 / (nx - 1), .01, .1
    u, v, p, b = (numpy.zeros((nx, nx)) for _ in range(4))
    for step in range(nt):
        un = u.copy(); vn = v.copy()
        b[1:-1, 1:-1] = (u[1:-1, 2:] - u[1:-1, 0:-2] + v[2:, 1:-1] - v[0:-2, 1:-1]) / (2 * dx * dt)
        p = pressure(p, b, dx)
        for new, old, slope in ((u, un, p[1:-1, 2:] - p[1:-1, :-2]), (v, vn, p[2:, 1:-1] - p[:-2, 1:-1])):
            c = old[1:-1, 1:-1]
            new[1:-1, 1:-1] = (c - un[1:-1, 1:-1] * dt / dx * (c - old[1:-1, :-2])
                               - dt / (2 * dx) * slope
                               + nu * dt / dx**2 * (old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1] - 4 * c))
        u[-1, :] = 1
    return u[nx // 2], v[:, 1], p.sum()

# tolerance: 1e-9
# call: 6 4
# want: [0.0,-0.00036556509911318667,-0.0007999925589253349,-0.0008000085397916335,-0.0003655753127462773,0.0]
# want: [0.0,0.0001464204374105406,0.0004961202066877241,0.0014319083868115214,-0.000688139003891803,0.0]
# want: -3.2432675361654395e-05
