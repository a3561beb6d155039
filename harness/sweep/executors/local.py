"""Worker processes on this machine, which map one shared copy of each dataset."""

import asyncio
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache
from pathlib import Path

import joblib
from filelock import FileLock

from harness.errors import HarnessError
from harness.sweep.executors.base import WorkerLostError
from harness.sweep.problem import Problem
from harness.sweep.step import Outcome, Step, run_step

FOLDER_PREFIX, LOCK = "boosting-harness-", "in-use.lock"


class LocalExecutor:
    """A pool per worker, so that one death costs one step. Processes start on first use."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        _remove_abandoned_folders()
        self._folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        self._in_use = FileLock(self._folder / LOCK)
        self._in_use.acquire()
        self._shared: set[str] = set()
        self._idle: asyncio.LifoQueue[ProcessPoolExecutor | None] = asyncio.LifoQueue()
        self._pools: list[ProcessPoolExecutor] = []
        for _ in range(workers):
            self._idle.put_nowait(None)

    async def run(self, step: Step, problem: Problem) -> Outcome:
        if problem.key not in self._shared:
            try:
                joblib.dump(problem, self._folder / problem.key)
            except OSError as error:
                raise HarnessError(
                    f"cannot share the data in {self._folder}: {error.strerror}. If the disk is "
                    "full, free some space or set TMPDIR; results/ is untouched."
                ) from error
            self._shared.add(problem.key)
        pool: ProcessPoolExecutor | None = await self._idle.get()
        try:
            pool = pool or self._start_pool()
            return await asyncio.wrap_future(pool.submit(_run, step, self._folder))
        except BrokenProcessPool as error:
            pool = None
            raise WorkerLostError from error
        finally:
            self._idle.put_nowait(pool)

    def close(self) -> None:
        for process in multiprocessing.active_children():
            process.kill()
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)
        self._in_use.release()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start_pool(self) -> ProcessPoolExecutor:
        # A forked child hangs for good once its parent has used OpenMP.
        context = multiprocessing.get_context("spawn")
        self._pools.append(ProcessPoolExecutor(1, context, _prepare_worker, (self._folder,)))
        return self._pools[-1]


def _remove_abandoned_folders() -> None:
    """A run that was killed along with its workers leaves its copy of the data behind."""
    for lock in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*/{LOCK}"):
        with suppress(OSError):  # in use, or another user's
            is_old = time.time() - lock.stat().st_mtime > 1  # a new one may not be locked yet
            if is_old and FileLock(lock).acquire(blocking=False):
                shutil.rmtree(lock.parent)


def _prepare_worker(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    threading.Thread(target=_exit_with_driver, args=[folder], daemon=True).start()


def _exit_with_driver(folder: Path) -> None:
    """A driver that gets `kill -9` cannot clean up after itself."""
    driver = multiprocessing.parent_process()
    assert driver is not None
    driver.join()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


@cache
def _load(file: Path) -> Problem:
    return joblib.load(file, mmap_mode="r")


def _run(step: Step, folder: Path) -> Outcome:
    return run_step(step, _load(folder / step.place.problem))
