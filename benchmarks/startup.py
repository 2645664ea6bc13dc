"""Seconds from `tickwright serve` to its ready file, with an empty kernel cache and a full one."""

from statistics import median
from tempfile import TemporaryDirectory

from harness import peak_rss_mb, report, server

WARM_STARTS = 3


def start(cache: str, workers: int) -> tuple[float, float]:
    with server("--workers", str(workers), env={"NUMBA_CACHE_DIR": cache}) as ready:
        return ready["ready_s"], max(map(peak_rss_mb, ready["battle_pids"]))


def main() -> None:
    for workers in (1, 2):
        with TemporaryDirectory() as cache:
            cold_s, cold_mb = start(cache, workers)
            warm = [start(cache, workers) for _ in range(WARM_STARTS)]
        report(
            workers=workers,
            cold_s=round(cold_s, 1),
            warm_s=round(median(seconds for seconds, _ in warm), 1),
            cold_worker_peak_mb=cold_mb,
            warm_worker_peak_mb=max(megabytes for _, megabytes in warm),
        )


if __name__ == "__main__":
    main()
