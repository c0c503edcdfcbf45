"""The run itself: keep every track busy, and keep breaking things, until all changes have ended."""

import multiprocessing
import random
import time
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import connection

from planner.changes import services as changes
from planner.changes.models import PROMISED_STATES, Request
from planner.core.refusals import Conflict
from planner.rollouts import services as rollouts
from planner.rollouts.models import Step
from tests.chaos import partitions, verdict, worker
from tests.chaos.tracks import SOLD_OUT, Change, FullReservationTrack, PoolTrack
from tests.chaos.weather import Weather
from tests.support import Acme, Cloud

_SHARE_CANCELLED = 0.1
_LEAST_SHARE_OF_PARTITIONS = 0.1
# By the cloud's answers and not by the clock, so that a slow machine has the same storm.
_ANSWERS_BETWEEN = {"worker killed": 250, "Redis flushed": 300, "PostgreSQL crashed": 1000}
_PATIENCE_SECONDS = 240  # for any change at all to end


class Worker:
    """A place that always has a worker, however often it is killed."""

    def __init__(self, weather, log_file):
        self._arguments = weather.open_bad_door(self.kill), log_file
        self._process = None

    def keep_alive(self):
        if self._process is None or not self._process.is_alive():
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([worker.__name__])
            process = context.Process(target=worker.work, args=self._arguments, daemon=True)
            process.start()
            self._process = process

    def kill(self):
        if self._process:
            self._process.kill()


@dataclass
class UnderWay:
    track: PoolTrack
    change: Change
    request: Request
    cancel_at: float | None
    is_cancelled: bool = False


class Storm:
    def __init__(self, *, seed, workers, postgres, redis, log_file):
        self.draw, self.weather = random.Random(seed), Weather(seed)
        self.tally, self.faults = self.weather.tally, []
        self.cloud = Cloud(self.weather.sound_url)
        self.cloud.stock(0, zone=SOLD_OUT)
        settings.CLOUD_ENDPOINT = self.cloud.url
        self.acme = Acme()
        self.workers = [Worker(self.weather, log_file) for _ in range(workers)]
        self._blows = {
            "worker killed": lambda: self.draw.choice(self.workers).kill(),
            "Redis flushed": redis.flushall,
            "PostgreSQL crashed": lambda: (postgres.restart(), connection.close()),
        }
        self._next_blow = {}

    def run(self, total):
        kinds = [FullReservationTrack, *[PoolTrack] * min(max(total // 3, 1), 24)]
        draws = (random.Random(self.draw.random()) for _ in kinds)
        tracks = [kind(self.acme, self.cloud, next(draws)) for kind in kinds]
        clusters = partitions.clusters(self.acme, self.cloud, min(max(total // 40, 1), 6))
        for at, hpc in enumerate(clusters * 2):  # two to a cluster, so that they compete for it
            track = partitions.PartitionTrack(hpc, random.Random(self.draw.random()))
            tracks.insert(3 * at + 1, track)
        terraforms_objects = [hpc.objects() for hpc in clusters]
        try:
            self._make_changes(tracks, total)
        finally:
            for each in self.workers:
                each.kill()
        self.faults += [fault for track in tracks for fault in track.faults()]
        self.faults += verdict.done_twice(self.weather.accepted)
        self.faults += verdict.orphans(self.acme, self.cloud)
        self.faults += verdict.harmed_jobs(self.cloud)
        for hpc, objects in zip(clusters, terraforms_objects, strict=True):
            self.faults += partitions.harm_done(hpc, objects)
        self.faults += partitions.written_twice(self.weather.accepted)
        self.faults += verdict.leaked_holds(self.acme, self.cloud)

    def _make_changes(self, tracks, total):
        idle, busy, last_end = list(tracks), [], time.monotonic()
        owed_to_partitions = int(total * _LEAST_SHARE_OF_PARTITIONS)
        while total or busy:
            for each in self.workers:
                each.keep_alive()
            self._strike()
            ready = [each for each in idle if total > owed_to_partitions or _is_slurms(each)]
            if ready and total:
                idle.remove(ready[0])
                busy.append(self._begin(ready[0]))
                total -= 1
                owed_to_partitions -= _is_slurms(ready[0])
            states = dict(
                Request.objects.filter(state__in=PROMISED_STATES).values_list("pk", "state")
            )
            for each in list(busy):
                if each.request.pk in states:
                    self._maybe_cancel(each)
                elif self._has_ended(each):
                    busy.remove(each)
                    idle.append(each.track)
                    last_end = time.monotonic()
            if time.monotonic() - last_end > _PATIENCE_SECONDS:
                stuck = Step.objects.filter(state__in=("running", "paused"))
                self.faults += [f"Stuck: {step}: {step.cause} {step.raw_error}" for step in stuck]
                self.faults.append(f"{len(busy)} changes never ended")
                return
            time.sleep(0.1)

    def _strike(self):
        now = self.weather.answers
        for name, gap in _ANSWERS_BETWEEN.items():
            if now > self._next_blow.setdefault(name, min(gap, 400)):
                self._blows[name]()
                self.tally[name] += 1
                self._next_blow[name] = now + self.draw.uniform(0.5, 1.5) * gap

    def _begin(self, track):
        acme, change = self.acme, track.next_change()
        request = changes.create(acme.dev, team=acme.vision, wishes=[change.wish])
        acme.approve(request, allow_eviction=change.allow_eviction, stale_override="Chaos.")
        self.tally[f"change: {change.kind}"] += 1
        is_doomed, delay = track.draw.random() < _SHARE_CANCELLED, track.draw.uniform(1, 8)
        delay *= 5 if _is_slurms(track) else 1  # or it would never get past the first step
        return UnderWay(track, change, request, time.monotonic() + delay if is_doomed else None)

    def _maybe_cancel(self, each):
        if each.cancel_at and time.monotonic() > each.cancel_at:
            each.cancel_at = None
            if Step.objects.filter(rollout=each.request.pk).exists():
                with suppress(Conflict):  # it has just ended
                    changes.cancel(self.acme.dev, each.request)
                    each.is_cancelled = True

    def _has_ended(self, each):
        request = each.request
        request.refresh_from_db()
        of_kind = " (partitions)" if _is_slurms(each.track) else ""
        if request.state == "applied":
            self.faults += each.track.faults(each.change)
        elif request.state != "cancelled" or not each.is_cancelled:
            self.faults.append(f"{request} is {request.state}: {request.outcome}")
        elif each.change.must_finish or each.track.draw.random() < 0.5:
            rollouts.retry(self.acme.dev, request)
            each.is_cancelled = False
            self.tally[f"cancelled and retried{of_kind}"] += 1
            return False
        self.tally[f"ended {request.state}{of_kind}"] += 1
        return True


def _is_slurms(track):
    return isinstance(track, partitions.PartitionTrack)
