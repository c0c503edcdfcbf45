"""The product's own worker, with its waits shortened. Loaded once, and forked for each life."""

import os
from urllib.parse import urlsplit

import django
from django.conf import settings


def work(endpoint, log_file):
    log = os.open(log_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    settings.CLOUD_ENDPOINT = endpoint
    slurm_sync.Restd = lambda url, *rest: Restd(endpoint + urlsplit(url).path, *rest)  # bad door
    worker.work(lambda: None)


django.setup()

from datetime import timedelta  # noqa: E402

from planner.cli import worker  # noqa: E402
from planner.cloud.connection import CALL  # noqa: E402
from planner.cloud.slurm import Restd  # noqa: E402
from planner.fleet import slurm_sync  # noqa: E402
from planner.rollouts import driver, lease  # noqa: E402
from tests.chaos.weather import CLIENT_TIMEOUT_SECONDS  # noqa: E402

worker.load_tasks()
CALL["timeout"] = CLIENT_TIMEOUT_SECONDS
lease.LEASE = timedelta(seconds=3 * CLIENT_TIMEOUT_SECONDS)
driver.LONGEST_BACKOFF_SECONDS = 0.2
settings.CELERY_BEAT_SCHEDULE["rollouts.sweep"]["schedule"] = 1
