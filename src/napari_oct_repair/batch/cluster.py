"""The same run on Dask distributed: one task for each item, on workers that see the same files."""

import os
import queue
import signal
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import dask
import torch
from distributed import Client, Event, Future, KilledWorker, LocalCluster, get_worker

from ..progress import Cancelled
from .clock import Clock
from .item import Item
from .rows import Outcome
from .run import Run

POLL_SECONDS = 0.2


def run_on_dask(run: Run, items: list[Item], clock: Clock, workers: int, scheduler: str | None) -> Iterator[Outcome]:
    """Outcomes as they come. Dask gives the item of a worker that died to another, which starts it afresh."""
    topic = f"oct-repair-{uuid.uuid4().hex}"
    news: queue.SimpleQueue[Future | tuple[str, float]] = queue.SimpleQueue()
    waiting = items[::-1]
    running: dict[Future, Item] = {}
    with _connect(min(workers, len(items)), scheduler) as client:
        client.subscribe_topic(topic, lambda event: news.put(event[1]))
        try:
            while waiting or running:
                # Dask gives up on a task that was on several workers as they died, so none queues behind a deadly one.
                while waiting and len(running) < max(1, sum(client.nthreads().values())):
                    item = waiting.pop()
                    future = client.submit(
                        _work, run, item, topic, torch.get_num_threads(), key=f"{topic}-{len(waiting)}"
                    )
                    future.add_done_callback(news.put)
                    running[future] = item
                try:
                    message = news.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    clock.tick()
                    continue
                if not isinstance(message, Future):
                    clock.advance(*message)
                else:
                    yield _outcome(message, running.pop(message))
        finally:
            if running:
                with suppress(Exception):  # The scheduler may be what was lost.
                    Event(topic, client).set()


@contextmanager
def _connect(workers: int, scheduler: str | None) -> Iterator[Client]:
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(patch.dict(os.environ))  # Dask would leave its workers' variables set in this process.
            # The workers' threads outnumber the cores, so idle ones must sleep and not spin.
            stack.enter_context(dask.config.set({"distributed.nanny.pre-spawn-environ.OMP_WAIT_POLICY": "PASSIVE"}))
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                security=True,  # Without TLS, anyone logged in to this machine could have the workers run code.
            )
            stack.enter_context(cluster)
        client = stack.enter_context(Client(scheduler or cluster, set_as_default=False))
        if scheduler is None:
            client.run(_ignore_interrupts)
        yield client


def _ignore_interrupts() -> None:
    """Ctrl-C reaches local workers too, but it is for the process that started them to stop them in order."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _outcome(future: Future, item: Item) -> Outcome:
    try:
        return future.result()
    except KilledWorker:
        return Outcome.failure(item, ValueError("every worker that took it died, perhaps for lack of memory"))
    except Exception as error:
        return Outcome.failure(item, error)


def _work(run: Run, item: Item, topic: str, threads: int) -> Outcome:
    torch.set_num_threads(threads)  # As in a serial run, since the last bits of torch's sums depend on it.
    worker, told = get_worker(), time.monotonic()

    def report(share: float) -> None:
        nonlocal told
        if time.monotonic() - told > POLL_SECONDS:
            if Event(topic).is_set():
                raise Cancelled
            worker.log_event(topic, (item.name, share))
            told = time.monotonic()

    return run.process(item, report)
