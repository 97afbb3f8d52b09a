import tracemalloc

import numpy as np
import pytest
import tifffile
import torch

from napari_oct_repair import Cancelled, ShadowSettings, StripeSettings, as_scan, correct_stripes, run_batch, stream
from napari_oct_repair.batch import Item, Outcome, clock
from napari_oct_repair.batch.report import previews
from napari_oct_repair.batch.writer import ResultWriter
from napari_oct_repair.files import LazyStack


def test_time_left_follows_the_work_and_ignores_what_was_up_to_date(monkeypatch):
    now, heard = [0.0], []
    monkeypatch.setattr(clock.time, "monotonic", lambda: now[0])
    items = [Item(name, as_scan(np.zeros((count, 16, 16)))) for name, count in (("old", 6), ("a", 1), ("b", 3))]
    timer = clock.Clock(items, heard.append)
    timer.finish(Outcome(items[0], [], reused=True))
    now[0] = 10
    timer.finish(Outcome(items[1], []))
    now[0] = 25
    timer.advance("b", 0.5)
    assert [(p.fraction, p.seconds_left) for p in heard] == [(0.6, None), (0.7, 30), (0.85, 15)]
    assert str(heard[-1]) == "2 of 3 done, b, 00:15 left"


def test_progress_rises_to_one(study, out):
    heard = []
    run_batch(study, out, StripeSettings(), progress=heard.append)
    fractions = [progress.fraction for progress in heard]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1], heard[-1].seconds_left, heard[-1].items_done) == (0, 1, 0, 3)


@pytest.mark.parametrize("fraction", [0.01, 0.1, 0.5])
def test_a_cancel_reads_no_further_slice(out, angiograms, monkeypatch, fraction):
    monkeypatch.setattr(stream, "pixel_budget", lambda device: 1)
    reads, seen = [], []
    stack = LazyStack((8, 128, 160), angiograms.dtype, lambda index: reads.append(index) or angiograms[0])

    def cancel(progress):
        seen.append(len(reads))
        if progress.fraction > fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_batch(as_scan(stack), out, StripeSettings(), progress=cancel)
    last = max(reads[seen[-2] : seen[-1]])
    assert set(reads[seen[-2] :]) <= {last - 2, last - 1, last}  # Those before may still be being measured.
    assert last < 7


@pytest.mark.parametrize("settings", [StripeSettings(), ShadowSettings()], ids=lambda settings: settings.artifact)
def test_memory_does_not_grow_with_the_slices(put, out, bscans, settings, monkeypatch):
    monkeypatch.setattr(stream, "pixel_budget", lambda device: 1)
    monkeypatch.setattr(previews, "MOST_SLICES", 1)
    run_batch(bscans[0], out, settings)
    finish = ResultWriter.finish

    def held_at_the_end(count):
        path, held = put(f"{count}.tif", np.tile(bscans[0], (count, 1, 1))), []

        def note(writer):
            finish(writer)
            held.append(tracemalloc.get_traced_memory()[0])

        monkeypatch.setattr(ResultWriter, "finish", note)
        tracemalloc.start()
        [outcome] = run_batch(path, out / str(count), settings)
        tracemalloc.stop()
        assert len(outcome.rows) == count
        return held[0]

    assert held_at_the_end(16) - held_at_the_end(6) < 10 * bscans[0].nbytes / 2


def limit_the_device(monkeypatch, slices):
    upload = stream.upload

    def limited(pixels, device):
        if len(pixels) > slices:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return upload(pixels, device)

    monkeypatch.setattr(stream, "upload", limited)


def test_chunks_shrink_when_the_device_runs_out_of_memory(put, out, angiograms, monkeypatch):
    expected = correct_stripes(angiograms).restored
    limit_the_device(monkeypatch, 1)
    [outcome] = run_batch(put("scan.tif", angiograms), out, StripeSettings())
    assert outcome.error == ""
    np.testing.assert_allclose(tifffile.imread(out / "scan_restored.tif"), expected, atol=1)


def test_a_slice_that_never_fits_fails_its_item(study, out, monkeypatch):
    run_batch(study / "a.tif", out, StripeSettings())
    limit_the_device(monkeypatch, 0)
    [outcome] = run_batch(study / "left/c.tif", out, StripeSettings())
    assert "out of memory" in outcome.error
