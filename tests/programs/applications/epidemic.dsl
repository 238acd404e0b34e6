"""An SIR model through a general Runge-Kutta routine that passes on extra arguments."""
import numpy as np

def integrate(f, y0, times, args=(), **options):
    y = np.zeros((len(times), len(y0)))
    y[0] = y0
    for i, (t, h) in enumerate(zip(times, np.diff(times))):
        k1 = f(y[i], t, *args, **options)
        k2 = f(y[i] + k1 * h / 2., t + h / 2., *args, **options)
        k3 = f(y[i] + k2 * h / 2., t + h / 2., *args, **options)
        k4 = f(y[i] + k3 * h, t + h, *args, **options)
        y[i + 1] = y[i] + (h / 6.) * (k1 + 2 * k2 + 2 * k3 + k4)
    return y

def sir(y, t, beta, gamma, lockdown=None):
    s, i, r = y
    if lockdown is not None and t >= lockdown:
        beta *= 0.5
    return np.array([-beta * s * i, beta * s * i - gamma * i, gamma * i])

def main(beta: float, days: int):
    times = np.linspace(0, days, 2 * days + 1)
    free, held = (integrate(sir, [0.99, 0.01, 0], times, (beta, 0.1), lockdown=day) for day in (None, 3))
    print(f"peak {free[:, 1].max():.1%} on day {times[free[:, 1].argmax()]:g}")
    return free[-1], held[-1]

# call: 0.9 15
# want: [0.004912755082287026,0.4055230813089114,0.5895641636088017]
# want: [0.15374219093118807,0.4433832262158432,0.40287458285296873]
