"""Asking for another end for a pool."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from planner.changes import services
from planner.core.refusals import Forbidden
from planner.core.wording import instant
from planner.fleet.models import Pool
from planner.web.forms.requests import ExtensionForm
from planner.web.http import Visit, posted, request_form_page


def extend(request: Visit, pk: int) -> HttpResponse:
    pool = get_object_or_404(Pool.objects.existing().visible_to(request.user), pk=pk)
    if pool.team is None or not request.user.can_request_for(pool.team_id):
        raise Forbidden("Only a requester in the pool's team can ask for another end.")
    if pool.ends_at:
        title = f"More time for {pool.name}"
        intro = f"Its end is {instant(pool.ends_at)}. It is not removed while this is pending."
    else:
        title = f"Set an end for {pool.name}"
        intro = "From then it takes no new work, and it is removed once empty."
    return request_form_page(
        request,
        ExtensionForm(posted(request), pool.ends_at),
        partial(services.extend, request.user, pool),
        title=title,
        intro=intro,
        back=reverse("pool", args=[pk]),
    )
