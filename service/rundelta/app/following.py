"""Keeps the index in step with the disk: by events, and by a periodic scan for whatever they miss."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC

from apscheduler.schedulers.background import BackgroundScheduler

from rundelta.app.vitals import Vitals
from rundelta.ingest.folders.watcher import Watcher
from rundelta.queries.runs.show import act_on_show_files
from rundelta.queries.service import Service

_UPKEEP_SECONDS = 20


@contextmanager
def following(service: Service, vitals: Vitals) -> Iterator[None]:
    def notice(root: bytes, paths: Collection[bytes]) -> None:
        service.reconciler.notice(root, paths)
        act_on_show_files(service)

    def scan() -> None:
        service.scheduled_scan()
        act_on_show_files(service)

    interval = service.config.scan_interval
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    scheduler.add_job(vitals.job("scan", scan), "interval", name="scan", seconds=interval)
    upkeep = vitals.job("upkeep", service.upkeep)
    scheduler.add_job(upkeep, "interval", name="upkeep", seconds=min(_UPKEEP_SECONDS, interval))
    service.watchers = [Watcher(root, notice, service.reconciler.survey.folders) for root in service.roots]
    for watcher in service.watchers:
        watcher.start()
    vitals.job("scan", scan)()  # It only lists files, and without it the first request could find a full folder empty.
    scheduler.start()
    try:
        yield
    finally:
        for watcher in service.watchers:
            watcher.stop()
        scheduler.shutdown()
