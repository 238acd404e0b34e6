"""Kepler's equation by Newton's method, until each element has converged."""
import math


@vectorize
def eccentric_anomaly(mean: f64, eccentricity: f64) -> f64:
    anomaly = mean
    for _ in range(50):
        error = anomaly - eccentricity * math.sin(anomaly) - mean
        if abs(error) < 1e-12:
            break
        anomaly -= error / (1 - eccentricity * math.cos(anomaly))
    return anomaly


def main(mean: f64[n], eccentricity: f64[n]):
    return eccentric_anomaly(mean, eccentricity)
