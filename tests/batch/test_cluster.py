"""A real scheduler and real worker processes, on loopback."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster

from napari_oct_repair import Cancelled, ShadowSettings, StripeSettings, run_batch


@pytest.fixture
def client(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster, set_as_default=False) as client:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        worker += ["--no-dashboard", "--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        worker += [f"--local-directory={tmp_path}"]
        other_threads = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        client.processes = [subprocess.Popen(worker, env=other_threads) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for process in client.processes:
                process.kill()
                process.wait()


def test_killing_a_worker_mid_run_loses_nothing(tmp_path, put, out, angiograms, client, contents):
    for number in range(4):
        put(f"study/{number}.tif", np.tile(np.roll(angiograms, number, 2), (15, 1, 1)))
    (tmp_path / "study/empty.tif").touch()
    victim, heard = client.processes[0], []

    def kill_while_both_write(progress):
        heard.append(progress.fraction)
        if victim.poll() is None and len(list(out.glob(".oct-repair/partial-*/*"))) == 2:
            victim.kill()
            victim.wait()

    address = client.scheduler.address
    outcomes = run_batch(tmp_path / "study", out, StripeSettings(), scheduler=address, progress=kill_while_both_write)
    assert victim.returncode is not None
    assert [bool(outcome.error) for outcome in outcomes] == [False] * 4 + [True]
    assert len(set(heard)) > len(outcomes) + 1
    run_batch(tmp_path / "study", tmp_path / "serial", StripeSettings())
    assert contents(out) == contents(tmp_path / "serial")

    loads = "__import__('napari_oct_repair.batch.run').batch.run._warm_up.cache_info().misses"
    assert list(client.run(eval, loads, {}).values()) == [1]
    assert client.submit(eval, "__import__('torch').get_num_threads()", {}).result() == torch.get_num_threads()


def test_a_file_whose_workers_die_fails_alone(tmp_path, put, out, angiograms, client):
    client.cluster.scheduler.allowed_failures = 0
    client.processes[1].terminate()
    client.processes[1].wait()
    spare = None

    def kill_and_replace(progress):
        nonlocal spare
        if spare is None and any(out.glob(".oct-repair/partial-*/*")):
            client.processes[0].kill()
            client.processes.append(spare := subprocess.Popen(client.processes[0].args))

    files = [put("deadly.tif", np.tile(angiograms, (200, 1, 1))), put("fine.tif", angiograms[0])]
    deadly, fine = run_batch(
        files, out, StripeSettings(), scheduler=client.scheduler.address, progress=kill_and_replace
    )
    assert "died" in deadly.error
    assert fine.rows[0].status == "repaired"


def test_a_cancel_stops_the_workers(put, out, angiograms, client, summary):
    def cancel(progress):
        if progress.fraction:
            raise Cancelled

    path = put("long.tif", np.tile(angiograms, (200, 1, 1)))
    with pytest.raises(Cancelled):
        run_batch(path, out, StripeSettings(), scheduler=client.scheduler.address, progress=cancel)
    workers = client.nthreads()
    client.gather(
        [client.submit(int, workers=[worker], pure=False) for worker in workers]
    )  # Waits for each to be free.
    assert [row["status"] for row in summary()] == ["pending"]
    assert not list(out.glob("long*")) and not list(out.glob(".oct-repair/partial-*"))


def test_local_workers_give_the_serial_runs_bytes(tmp_path, put, out, bscans, command, contents):
    put("study/a.tif", bscans)
    put("study/b.tif", bscans[0].astype(np.float32))
    subprocess.run([command, "shadows", "study", "-o", "out", "--workers", "2"], cwd=tmp_path, check=True)
    run_batch(tmp_path / "study", tmp_path / "serial", ShadowSettings())
    assert contents(out) == contents(tmp_path / "serial")
