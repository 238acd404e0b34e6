"""Many Kalman filters that track a point in the plane: products and solves of small matrices."""
import numpy as np


def main(motion: f64[4, 4], sensor: f64[2, 4], tracks: f64[b, t, 2]):
    def follow(track):
        state = np.zeros(4)
        covariance = np.eye(4) * (1 + track[0, 0] ** 2)
        for seen in track:
            state = motion @ state
            covariance = motion @ covariance @ motion.T + 0.01 * np.eye(4)
            spread = sensor @ covariance @ sensor.T + 0.5 * np.eye(2)
            gain = np.linalg.solve(spread, sensor @ covariance).T
            state = state + gain @ (seen - sensor @ state)
            covariance = covariance - gain @ sensor @ covariance
        return state

    return vmap(follow)(tracks)
