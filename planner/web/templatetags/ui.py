"""Available in every template, without a load."""

from functools import cache

from django import template
from django.forms.utils import flatatt, pretty_name
from lucide.templatetags.lucide import lucide

from planner.web import formats, widgets
from planner.web.designer.fields import fingerprint

register = template.Library()

register.filter(fingerprint)
register.filter("attributes", flatatt)
register.filter(pretty_name)
register.filter(widgets.boxes)
register.filter(widgets.options)
register.filter(formats.ago)
register.filter(formats.badge)
register.filter(formats.day)
register.filter(formats.gpu_model)
register.filter(formats.instant)
register.filter(formats.number)
register.filter(formats.usd)
register.filter(formats.usd_change)
register.filter(formats.usd_range)
register.filter(formats.usd_signed)
register.filter(formats.with_code)


@register.simple_tag
@cache
def icon(name: str) -> str:
    return lucide(name, size=16, aria_hidden="true")
