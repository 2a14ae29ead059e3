"""Run jobs on threads or on a Dask cluster, in order and in bounded memory."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from serlic_ros.errors import SerlicError

Item = TypeVar("Item")
FrameJob = Callable[[], Any]

_JOBS_A_THREAD = 3
_MAX_BYTES, _MAX_ITEMS = 128 << 20, 20_000  # under way at once
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120


class ClusterError(SerlicError):
    """The Dask cluster cannot be reached, or cannot run the jobs."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count_threads: Callable[[], int]
    scheduler: str | None = None

    def map(
        self,
        items: Iterable[Item],
        job_for: Callable[[Item], FrameJob | None],
        size: Callable[[Item], int],
    ) -> Iterator[tuple[Item, Any]]:
        """Each item with its job's value: None without a job, or the error that stopped it."""
        waiting: deque[tuple[Item, Any, int]] = deque()
        most_jobs, jobs, held = _JOBS_A_THREAD * self.count_threads(), 0, 0
        try:
            for item in items:
                job = _attempt(job_for, item)
                if job is None and not waiting:
                    yield item, None
                    continue
                jobs, weight = jobs + callable(job), size(item)
                waiting.append((item, self._submit(job) if callable(job) else job, weight))
                held += weight
                while waiting and (
                    not isinstance(waiting[0][1], Future)
                    or jobs > most_jobs
                    or held > _MAX_BYTES
                    or len(waiting) > _MAX_ITEMS
                ):
                    first, outcome, weight = waiting.popleft()
                    jobs, held = jobs - isinstance(outcome, Future), held - weight
                    yield first, self._value(outcome)
            while waiting:
                first, outcome, _ = waiting.popleft()
                yield first, self._value(outcome)
        finally:
            for _, outcome, _ in waiting:
                if isinstance(outcome, Future):
                    outcome.cancel()

    def _submit(self, job: FrameJob) -> Future[Any]:
        with self._blaming_the_cluster():
            return self.executor.submit(_attempt, job)

    def _value(self, outcome: Any) -> Any:
        with self._blaming_the_cluster():
            return outcome.result() if isinstance(outcome, Future) else outcome

    @contextmanager
    def _blaming_the_cluster(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.scheduler:
                raise
            raise ClusterError(
                f"the cluster at {self.scheduler} failed a job: {error!r}; its scheduler and "
                "workers must be running, with this release of serlic-ros installed"
            ) from error


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """An error that the input causes is a value, and concerns one item alone."""
    try:
        return function(*arguments)
    except (SerlicError, OSError) as error:
        return error
    except MemoryError:
        return MemoryError()  # without the traceback, which holds on to the memory


@contextmanager
def start_workers(threads: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler:
        with _cluster(scheduler) as workers:
            yield workers
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = threads or (cores or 1) + 1  # one more, for the moments in which a thread waits
    with ThreadPoolExecutor(count, "serlic") as executor:
        yield Workers(executor, lambda: count)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError(
            'a scheduler needs Dask; in the checkout, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a job carries its cloud
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ClusterError(f"the cluster at {address} has no workers") from None
        executor = client.get_executor(pure=False)
        yield Workers(executor, lambda: max(1, sum(client.nthreads().values())), address)
