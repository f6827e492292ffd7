"""The Dask path, against a real scheduler and two worker processes on loopback."""

import socket
import subprocess
import sys

import pandas as pd
import pytest
from distributed import Client

from mcnnrf.analyses.permutation import permutation_test
from mcnnrf.cohort.simulate import simulate
from mcnnrf.errors import InputError
from mcnnrf.evaluation import workers
from mcnnrf.evaluation.cache import Cache
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.workers import Workers
from mcnnrf.models import MCNN, Stack

COHORT = simulate(patients=30, controls=30, eeg_features=30, mri_features=10)


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    address, quiet = free_address(), ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *quiet]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command],
            cwd=tmp_path_factory.mktemp("node"),
            stderr=subprocess.DEVNULL,
        )
        for command in (["scheduler", "--host", address, *quiet], worker, worker)
    ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_numbers_equal_a_local_run_even_if_a_worker_is_killed_midway(cluster, tmp_path):
    address, nodes = cluster

    class KillsAWorker(Cache):
        def put(self, key, value):
            nodes[0].kill()
            return super().put(key, value)

    local = Runner(COHORT, Cache(tmp_path / "local"), Workers())
    remote = Runner(COHORT, KillsAWorker(tmp_path / "remote"), Workers(scheduler=address))
    models = {"MCNNRF": MCNN(width=16, epochs=5, trees=20), "Stack": Stack()}
    found = [runner.evaluate(models, local.splitter.cv(4, 3, 0)) for runner in (local, remote)]
    assert nodes[0].wait(10) < 0
    pd.testing.assert_frame_equal(found[0].predictions, found[1].predictions, check_exact=True)
    nulls = [permutation_test(runner, Stack(), 3).null.tolist() for runner in (local, remote)]
    assert nulls[0] == nulls[1]


def test_a_worker_with_other_code_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CODE", "another version")
    runner = Runner(COHORT, Cache(tmp_path), Workers(scheduler=cluster[0]))
    with pytest.raises(InputError, match="other versions of mcnnrf"):
        runner.evaluate({"Stack": Stack()}, runner.splitter.cv(2, 1, 0))


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.5)
    with pytest.raises(InputError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1"):
        workers.connect(free_address())
