"""One's own mail and, for admins, channels and the delivery log."""

from functools import partial

from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from planner.notifications import services
from planner.notifications.events import label_of
from planner.notifications.filters import DeliveryFilter
from planner.notifications.models import Channel, Delivery
from planner.web import formats
from planner.web.forms.notifications import ChannelForm, NewChannelForm
from planner.web.http import Visit, admin_only, form_page, posted, submit
from planner.web.tables import Column, filtered_table

_TONES = {"pending": "warn", "sent": "good", "failed": "bad", "dropped": "plain"}


def _event(row: Delivery) -> str:
    link = formats.link(reverse("event", args=[row.event_id]), label_of(row.event.action))
    return formats.with_detail(link, row.event.target)


def _state(row: Delivery) -> str:
    badge = format_html('<span class="badge {}">{}</span>', _TONES[row.state], row.state.title())
    is_to_retry = row.problem and row.due_at
    return formats.with_detail(badge, f"again at {row.due_at:%H:%M} UTC") if is_to_retry else badge


def _retry_button(row: Delivery) -> str:
    button = '<button form="row-action" formaction="{}" class="small">Try again</button>'
    has_failed = row.state == Delivery.State.FAILED
    return format_html(button, reverse("retry-delivery", args=[row.pk])) if has_failed else ""


_COLUMNS: list[Column[Delivery]] = [
    Column("Queued", lambda row: row.created_at, lambda row: formats.ago(row.created_at), "id"),
    Column("Event", lambda row: row.event.action, _event, style="wide"),
    Column("About", lambda row: row.event.target, export_only=True),
    Column(
        "To",
        lambda row: row.recipient,
        lambda row: formats.with_detail(row.recipient, row.get_medium_display()),
        sort="recipient",
        style="wrap",
    ),
    Column("Medium", lambda row: row.medium, export_only=True),
    Column("State", lambda row: row.state, _state, sort="state"),
    Column("Tries", lambda row: row.attempts, style="number"),
    Column("Problem", lambda row: row.problem, style="wide"),
    Column("", None, _retry_button, style="action"),
]


def index(request: Visit) -> HttpResponse:
    tried = Delivery.objects.filter(channel=OuterRef("pk"), attempts__gt=0)
    latest = tried.exclude(state=Delivery.State.DROPPED).order_by("-attempted_at")[:1]
    channels = Channel.objects.select_related("team").annotate(
        last_problem=Subquery(latest.values("problem")),
        last_tried_at=Subquery(latest.values("attempted_at")),
    )
    context = {
        "has_mail": bool(settings.MAIL_URL),
        "wants_mail": services.wants_mail(request.user),
        "channels": channels if request.user.is_admin else None,
    }
    return render(request, "notifications/index.html", context)


@require_POST
def set_mail(request: Visit) -> HttpResponse:
    is_on = request.POST.get("mail") == "on"
    services.set_own_mail(request.user, is_on=is_on)
    messages.success(request, f"Your mail is {'on' if is_on else 'off'}.")
    return redirect("notifications")


@require_POST
@admin_only
def test_mail(request: Visit) -> HttpResponse:
    services.send_test_mail(request.user)
    return redirect("deliveries")


@never_cache
@admin_only
def create(request: Visit) -> HttpResponse:
    form = NewChannelForm(posted(request))
    channel = submit(form, partial(services.create_channel, request.user))
    if channel is None:
        back = reverse("notifications")
        context = {"form": form, "title": "New channel", "button": "Create", "back": back}
        return render(request, "form.html", context, status=400 if form.is_bound else 200)
    if channel.secret:
        return render(request, "notifications/secret.html", {"channel": channel})
    messages.success(request, "Created. Send it a test.")
    return redirect("notifications")


@admin_only
def edit(request: Visit, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    return form_page(
        request,
        ChannelForm(posted(request), initial=model_to_dict(channel, exclude=["url", "secret"])),
        partial(services.update_channel, request.user, channel),
        title=channel.name,
        button="Save",
        back=reverse("notifications"),
        template="notifications/channel.html",
        intro=channel.why_locked or f"{channel.get_kind_display()}, at {channel.host}",
        channel=channel,
    )


@never_cache
@require_POST
@admin_only
def replace_secret(request: Visit, pk: int) -> HttpResponse:
    channel = services.replace_secret(request.user, get_object_or_404(Channel, pk=pk))
    return render(request, "notifications/secret.html", {"channel": channel})


@require_POST
@admin_only
def test(request: Visit, pk: int) -> HttpResponse:
    services.send_test(request.user, get_object_or_404(Channel, pk=pk))
    return redirect(f"{reverse('deliveries')}?channel={pk}")


@require_POST
@admin_only
def delete(request: Visit, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    services.delete_channel(request.user, channel)
    messages.success(request, f"{channel} is deleted.")
    return redirect("notifications")


@admin_only
def deliveries(request: Visit) -> HttpResponse:
    return filtered_table(
        request,
        Delivery.objects.select_related("event"),
        DeliveryFilter,
        _COLUMNS,
        title="Deliveries",
        template="notifications/deliveries.html",
        is_sending=Delivery.objects.under_way().exists,
    )


@require_POST
@admin_only
def retry(request: Visit, pk: int) -> HttpResponse:
    services.retry(request.user, get_object_or_404(Delivery, pk=pk))
    return redirect("deliveries")
