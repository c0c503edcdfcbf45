import os
import tempfile
from pathlib import Path

# Never the developer's own data, database, broker or Google account.
os.environ["PLANNER_DATA_DIR"] = str(Path(tempfile.gettempdir()) / f"planner-tests-{os.getuid()}")
os.environ["DATABASE_URL"] = os.environ.get("PLANNER_TEST_DATABASE_URL", "")
os.environ["PLANNER_CLOUD_ENDPOINT"] = "http://127.0.0.1:9"
for name in (
    "REDIS_URL",
    "PLANNER_URL",
    "PLANNER_MAIL_URL",
    "PLANNER_METRICS_TOKEN",
    "PLANNER_LOG_FORMAT",
):
    os.environ.pop(name, None)

from planner.settings import *  # noqa: E402, F403
from planner.settings import DATA_DIR, DATABASES  # noqa: E402

IS_KEY_NEW = False  # as on every run but a machine's first
CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: threads cannot share an in-memory database.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / f"test-{os.getpid()}.db")}
