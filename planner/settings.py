"""Settings come from the environment. docs/running.md lists them."""

import os
import secrets
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from planner.environment import env, seconds, trusted_url, url, whole_number
from planner.monitoring import logs
from planner.schedule import SECONDS_BETWEEN_RUNS
from planner.storage import DEFAULT_DATA_DIR, keep_secret

django_stubs_ext.monkeypatch()

PACKAGE_DIR = Path(__file__).parent
DATA_DIR = Path(env.str("PLANNER_DATA_DIR", str(DEFAULT_DATA_DIR))).absolute()
PUBLIC_URL = urlsplit(url("PLANNER_URL", "https", "http") or "http://127.0.0.1")
CLOUD_ENDPOINT = url("PLANNER_CLOUD_ENDPOINT", "http", "https")
SYNC_SECONDS = seconds("PLANNER_SYNC_SECONDS", 120)
CATALOG_SYNC_SECONDS = seconds("PLANNER_CATALOG_SYNC_SECONDS", 3600)
LONGEST_GAP_MINUTES = whole_number("PLANNER_LONGEST_GAP_MINUTES", 10, of="minutes")
REFRESH_WAIT_SECONDS = 20  # how long an approval waits for a worker to read fresh figures

DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
_key_file = DATA_DIR / "secret-key"
IS_KEY_NEW = not (env.str("SECRET_KEY", "") or _key_file.exists())
SECRET_KEY = env.str("SECRET_KEY", "") or keep_secret(_key_file, lambda: secrets.token_urlsafe(50))
# They only open stored secrets. Django's SECRET_KEY_FALLBACKS would let them sign people in.
OLD_SECRET_KEYS = [key] if (key := env.str("PLANNER_OLD_SECRET_KEY", "")) else []
OLD_SECRET_KEYS += [_key_file.read_text()] if _key_file.exists() else []
DEBUG = env.bool("PLANNER_DEBUG", False)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "planner.teams",
    "planner.catalog",
    "planner.fleet",
    "planner.capacity",
    "planner.changes",
    "planner.allowances",
    "planner.policy",
    "planner.addons",
    "planner.rollouts",
    "planner.drift",
    "planner.reports",
    "planner.sizing",
    "planner.notifications",
    "planner.recovery",
    "planner.onboarding",
    "planner.monitoring",
    "planner.web",
    "api",
]
MIDDLEWARE = [
    "planner.monitoring.probes.ProbeMiddleware",
    "planner.monitoring.middleware.TraceMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "planner.web.middleware.GateMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "planner.web.middleware.PageMiddleware",
]
ROOT_URLCONF = "planner.urls"
USE_I18N = False
TIME_ZONE = "UTC"

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel has them inside the package, and a checkout beside it.
        "DIRS": [PACKAGE_DIR / "templates", PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["planner.web.templatetags.ui"],
            "context_processors": [
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django.template.context_processors.request",
                "planner.web.navigation.frame",
            ],
        },
    }
]
FORM_RENDERER = "planner.web.forms.base.Renderer"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # serves from the installed packages, with no collectstatic step

# Database

_database_url = url("DATABASE_URL", "postgresql", "postgres", "sqlite")
DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url_config(_database_url)
    if _database_url
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "planner.db"}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
_is_embedded = DATABASES["default"]["ENGINE"].endswith("sqlite3")
if _is_embedded:
    DATABASES["default"]["OPTIONS"] = {
        # SQLite has no row locks. Taking its one write lock at BEGIN gives the same guarantees.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
WEB_PROCESSES = whole_number("PLANNER_WEB_PROCESSES", 1 if _is_embedded else 2, of="processes") or 1
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Security

AUTH_USER_MODEL = "teams.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "overview"
LOGOUT_REDIRECT_URL = "sign-in"
ALLOWED_HOSTS = [PUBLIC_URL.hostname, "127.0.0.1", "[::1]", "localhost"]
CSRF_TRUSTED_ORIGINS = [f"{PUBLIC_URL.scheme}://{PUBLIC_URL.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.scheme == "https"
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "base-uri": [NONE],
        "connect-src": [SELF],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "img-src": [SELF, "data:"],
        "script-src": [SELF],
        "style-src": [SELF],
    }
}

if PUBLIC_URL.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # A script's token has been sent by then, and its POST would turn into a GET.
    SECURE_REDIRECT_EXEMPT = [r"^api/"]
PROXY_HOPS = whole_number("PLANNER_PROXY_HOPS", int(PUBLIC_URL.scheme == "https"), of="proxies")
REQUESTS_PER_MINUTE = whole_number("PLANNER_REQUESTS_PER_MINUTE", 18_000, of="requests")

# Single sign-on

OIDC_ISSUER = trusted_url("PLANNER_OIDC_ISSUER")
OIDC_CLIENT_ID = env.str("PLANNER_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = env.str("PLANNER_OIDC_CLIENT_SECRET", "")
OIDC_SCOPES = env.str("PLANNER_OIDC_SCOPES", "") or "email profile"
OIDC_GROUPS_CLAIM = env.str("PLANNER_OIDC_GROUPS_CLAIM", "") or "groups"
if bool(OIDC_ISSUER) != bool(OIDC_CLIENT_ID):
    raise ImproperlyConfigured("Set PLANNER_OIDC_ISSUER and PLANNER_OIDC_CLIENT_ID together")
IAP_AUDIENCE = env.str("PLANNER_IAP_AUDIENCE", "")
IAP_KEYS_URL = (
    trusted_url("PLANNER_IAP_KEYS_URL") or "https://www.gstatic.com/iap/verify/public_key-jwk"
)
HOSTED_DOMAINS = env.str("PLANNER_HOSTED_DOMAINS", "").lower().replace(",", " ").split()
CONTACT = env.str("PLANNER_CONTACT", "")

# Workers

_redis_url = url("REDIS_URL", "redis", "rediss", "redis+socket")
CELERY_BROKER_URL = _redis_url or f"sqla+sqlite:///{DATA_DIR / 'broker.db'}"
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 5} if _redis_url else {}
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_DEFAULT_QUEUE = env.str("PLANNER_QUEUE", "") or "planner"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = 8
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# With threads, Celery acknowledges late and then stalls for seconds at any limit on prefetching.
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_TIMER_PRECISION = 0.1
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # keeps no file that a crash could corrupt
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": interval, "options": {"expires": interval}}
    for task, interval in SECONDS_BETWEEN_RUNS.items()
}

# Mail

MAIL_URL = url("PLANNER_MAIL_URL", "smtp+tls", "smtp+ssl", "smtp")
if MAIL_URL:
    try:
        _mail = env.email_url_config(MAIL_URL)
    except ValueError:  # whose text could hold part of the password
        _mail = {}
    if not _mail.get("EMAIL_HOST"):
        raise ImproperlyConfigured(
            "PLANNER_MAIL_URL needs a host and a valid port. Percent-encode its password."
        )
    EMAIL_HOST = _mail["EMAIL_HOST"]
    EMAIL_USE_TLS = _mail.get("EMAIL_USE_TLS", False)
    EMAIL_USE_SSL = _mail.get("EMAIL_USE_SSL", False)
    EMAIL_PORT = _mail["EMAIL_PORT"] or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
    EMAIL_HOST_USER = _mail["EMAIL_HOST_USER"] or ""
    EMAIL_HOST_PASSWORD = _mail["EMAIL_HOST_PASSWORD"] or ""
    EMAIL_TIMEOUT = 10
    DEFAULT_FROM_EMAIL = _mail.get("OPTIONS", {}).get("FROM", f"gpu-planner@{PUBLIC_URL.hostname}")

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["api.parsing.ObjectParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "api.schema.Schema",
    "EXCEPTION_HANDLER": "api.problems.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "GPU Planner",
    "DESCRIPTION": "Browse GPUs, request node pools, approve them and watch them arrive.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PATH_CONVERTER_OVERRIDES": {"id": int, "name": str},
    "COMPONENT_SPLIT_PATCH": False,  # each PATCH has a serializer that says what it requires
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": ["drf_spectacular.hooks.postprocess_schema_enum_id_removal"],
}

# Monitoring

METRICS_TOKEN = env.str("PLANNER_METRICS_TOKEN", "")
if 0 < len(METRICS_TOKEN) < 16:
    raise ImproperlyConfigured("PLANNER_METRICS_TOKEN must have at least 16 characters")
# The web processes of one host add up their counts there. The client reads this as it is imported.
METRICS_DIR = DATA_DIR / "metrics" / socket.gethostname()
os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(METRICS_DIR)

_log_format = env.str("PLANNER_LOG_FORMAT", "") or "text"
if _log_format not in ("text", "json"):
    raise ImproperlyConfigured("PLANNER_LOG_FORMAT must be text or json")
LOGGING = logs.configuration(_log_format)
