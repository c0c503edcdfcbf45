"""The tasks that the scheduler sends. Most only look for what has fallen due."""

SECONDS_BETWEEN_RUNS = {
    "rollouts.sweep": 5,
    "fleet.sync_due": 10,
    "changes.review_endings": 10,
    "notifications.send": 10,
    "sizing.sweep": 10,
    "monitoring.pulse": 10,
    "onboarding.check_due": 30,
    "catalog.sync_prices": 30,
    "changes.consider_pending": 30,
    "changes.review_alerts": 30,
    "changes.review_jobs": 30,
    "addons.tend_due": 30,
    "drift.check": 30,
    "allowances.take_reading": 60,
    "broker.prune": 600,
    "reports.take_snapshot": 900,
    "notifications.prune": 3600,
    "teams.prune_sessions": 3600,
    "sizing.prune": 86_400,
}
