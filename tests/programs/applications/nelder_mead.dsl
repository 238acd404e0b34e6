"""The Nelder-Mead simplex method on Rosenbrock's function."""
import numpy as np

def rosenbrock(x, a=1.0, b=100.0):
    return sum(b * (x[1:] - x[:-1] ** 2) ** 2 + (a - x[:-1]) ** 2)

def minimise(f, start, steps, *, size=0.5):
    simplex = np.vstack([start, start + size * np.eye(len(start))])
    values = np.array([f(p) for p in simplex])
    for _ in range(steps):
        order = values.argsort()
        simplex, values = simplex[order], values[order]
        centre = simplex[:-1].mean(axis=0)
        reflected = centre + (centre - simplex[-1])
        fr = f(reflected)
        if values[0] <= fr < values[-2]:
            simplex[-1], values[-1] = reflected, fr
        elif fr < values[0]:
            expanded = centre + 2 * (reflected - centre)
            fe = f(expanded)
            simplex[-1], values[-1] = (expanded, fe) if fe < fr else (reflected, fr)
        else:
            contracted = centre + 0.5 * (simplex[-1] - centre)
            if f(contracted) < values[-1]:
                simplex[-1] = contracted
                values[-1] = f(contracted)
            else:
                simplex[1:] = simplex[0] + 0.5 * (simplex[1:] - simplex[0])
                for i, p in enumerate(simplex):
                    values[i] = f(p)
    best = values.argmin()
    return {"x": simplex[best], "value": values[best]}

def main(start: f64[d], steps: int):
    return minimise(rosenbrock, start, steps)

# tolerance: 1e-8
# call: [-1.2,1] 40
# want: [0.6331066891551018,0.3875880353152752]
# want: 0.15212998904302175
