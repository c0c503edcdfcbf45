from django import template

from planner.recovery.gaps import standing_pause
from planner.recovery.models import Restore

register = template.Library()
register.simple_tag(standing_pause)


@register.simple_tag
def is_restore_open() -> bool:
    return Restore.objects.open().exists()
