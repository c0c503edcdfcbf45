from celery.signals import worker_init
from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_save

from planner.encryption import encrypt_with_current_key
from planner.fleet.signals import partitions_listed, pools_listed


class RecoveryConfig(AppConfig):
    name = "planner.recovery"

    def ready(self) -> None:
        from planner.recovery import detection, quarantine, stamps

        worker_init.connect(detection.keep_watch)
        post_migrate.connect(encrypt_with_current_key, sender=self)
        pools_listed.connect(stamps.look_at_pools)
        partitions_listed.connect(stamps.look_at_partitions)
        pre_save.connect(quarantine.hold_the_freeze, sender="fleet.Installation")
