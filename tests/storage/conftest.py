"""A real Dask cluster of two processes."""

import pytest


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client

    from cluster import local_cluster

    with local_cluster() as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(cluster):
    import dask

    cluster.wait_for_workers(2)
    with dask.config.set(scheduler=cluster):
        yield cluster
