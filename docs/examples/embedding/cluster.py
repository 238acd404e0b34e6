"""Runs a compiled gufunc, and sums a compiled gradient over chunks, on a Dask cluster.

dslc build model.dsl --emit python -o . && python3 cluster.py

Functions travel by name, so each worker must be able to import `model`.
"""

import dask
import dask.array as da
import model
import numpy as np
from dask.distributed import Client, LocalCluster


def main() -> None:
    rng = da.random.default_rng(0)
    x = rng.normal(size=(400_000, 3), chunks=(50_000, 3)).persist()
    p = model.probability(x, np.array([1.0, -2.0, 0.5]))
    y = (rng.random(len(x), chunks=50_000) < p).astype(float).persist()
    chunks = list(zip(x.to_delayed().ravel(), y.to_delayed(), strict=True))

    w = np.zeros(3)
    for _ in range(25):
        parts = [dask.delayed(model.loss_and_gradient)(w, *chunk)[1] for chunk in chunks]
        w -= 6 * dask.delayed(sum)(parts).compute() / len(x)
    print("weights:", *w.round(1))


if __name__ == "__main__":
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        env={"DSL_THREADS": "1"},
    )
    with cluster, Client(cluster):
        main()
