"""A real scheduler and real worker processes, on loopback."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster

from napari_oct_repair import Cancelled, ShadowSettings, StripeSettings, run_batch
from napari_oct_repair.batch.run import load_model
from napari_oct_repair.cli import main
from napari_oct_repair.learning.model_file import model_hash

STRIPES = StripeSettings()


class Workers:
    """Worker processes that are slow to start, and so outlive a test unless it kills them."""

    def __init__(self, client, folder):
        self.client, self.address, self.alive = client, client.scheduler.address, []
        self._command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--no-nanny"]
        self._command += ["--no-dashboard", "--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        self._command += [f"--local-directory={folder}"]

    def start_one(self):
        other_threads = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        self.alive.append(subprocess.Popen(self._command, env=other_threads))

    def kill_one(self):
        (process := self.alive.pop()).kill()
        process.wait()

    def have(self, count):
        while len(self.alive) != count:
            self.start_one() if len(self.alive) < count else self.kill_one()
        while len(self.client.nthreads()) != count:
            assert all(process.poll() is None for process in self.alive)
            time.sleep(0.1)
        self.client.run(load_model, STRIPES, model_hash(STRIPES))


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield (workers := Workers(client, tmp_path_factory.mktemp("workers")))
        while workers.alive:
            workers.kill_one()


def test_killing_a_worker_mid_run_loses_nothing(tmp_path, put, out, angiograms, workers, contents):
    workers.have(2)
    for number in range(2):
        put(f"study/{number}.tif", np.tile(np.roll(angiograms, number, 2), (7, 1, 1)))
    (tmp_path / "study/empty.tif").touch()

    def kill_while_both_write(progress):
        if len(workers.alive) == len(list(out.glob(".oct-repair/partial-*/*"))) == 2:
            workers.kill_one()

    outcomes = run_batch(tmp_path / "study", out, STRIPES, scheduler=workers.address, progress=kill_while_both_write)
    assert len(workers.alive) == 1
    assert [bool(outcome.error) for outcome in outcomes] == [False, False, True]
    run_batch(tmp_path / "study", tmp_path / "serial", STRIPES)
    assert contents(out) == contents(tmp_path / "serial")

    loads = "__import__('napari_oct_repair.batch.run').batch.run._warm_up.cache_info().misses"
    assert list(workers.client.run(eval, loads, {}).values()) == [1]
    assert workers.client.submit(eval, "__import__('torch').get_num_threads()", {}).result() == torch.get_num_threads()


def test_a_cancel_stops_the_workers(put, out, angiograms, workers, summary):
    def cancel(progress):
        if progress.fraction:
            raise Cancelled

    workers.have(1)
    path = put("long.tif", np.tile(angiograms, (200, 1, 1)))
    with pytest.raises(Cancelled):
        run_batch(path, out, STRIPES, scheduler=workers.address, progress=cancel)
    workers.client.submit(int, pure=False).result()  # Waits for the worker to be free.
    assert [row["status"] for row in summary()] == ["pending"]
    assert not list(out.glob("long*")) and not list(out.glob(".oct-repair/partial-*"))


def test_a_file_whose_workers_die_fails_alone(put, out, angiograms, workers, monkeypatch):
    workers.have(1)
    monkeypatch.setattr(workers.client.cluster.scheduler, "allowed_failures", 0)
    [first] = workers.alive

    def kill_and_replace(progress):
        if first in workers.alive and any(out.glob(".oct-repair/partial-*/*")):
            workers.kill_one()
            workers.start_one()

    files = [put("deadly.tif", np.tile(angiograms, (200, 1, 1))), put("fine.tif", angiograms[0])]
    deadly, fine = run_batch(files, out, STRIPES, scheduler=workers.address, progress=kill_and_replace)
    assert "died" in deadly.error
    assert (fine.error, (out / "fine_restored.tif").exists()) == ("", True)


def test_local_workers_give_the_serial_runs_bytes(tmp_path, put, out, bscans, contents):
    put("study/a.tif", bscans)
    put("study/b.tif", bscans[0].astype(np.float32))
    run_batch(tmp_path / "study", tmp_path / "serial", ShadowSettings())
    assert main(["shadows", str(tmp_path / "study"), "-o", str(out), "--workers", "1"]) == 0
    assert contents(out) == contents(tmp_path / "serial")
