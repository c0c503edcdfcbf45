"""An admin's word that a restored database may go back to work."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from planner.changes import holds
from planner.core.refusals import Conflict, Invalid
from planner.core.wording import all_of, count
from planner.fleet.services import set_frozen
from planner.recovery import quarantine
from planner.recovery.comparison import Comparison
from planner.recovery.models import Restore
from planner.teams import audit, tokens
from planner.teams.models import Token, User
from planner.teams.rights import require_admin


def suspended_tokens() -> QuerySet[Token]:
    return Token.objects.filter(suspended_at__isnull=False, revoked_at=None).select_related("user")


@transaction.atomic
def confirm(
    actor: User, *, digest: str, revoke: Collection[Token] = (), despite_unread: bool = False
) -> Restore:
    """Lifts the freeze, and lets every token work again but those to `revoke`."""
    require_admin(actor)
    holds.lock()
    restore = Restore.objects.open().first()
    if restore is None:
        raise Conflict("No restore is waiting to be confirmed.")
    comparison = Comparison(restore)
    _require_seen(comparison, digest, despite_unread=despite_unread)
    for token in revoke:
        tokens.revoke(actor, token)
    Token.objects.filter(suspended_at__isnull=False).update(suspended_at=None)
    restore.precautions += quarantine.hold_back_endings()  # more may have come due meanwhile
    quarantine.drop_deliveries(Q(event__actor=""))
    restore.confirmed_at, restore.confirmed_by = timezone.now(), actor
    restore.remembered = {}
    restore.save()
    note = f"It had {count(len(comparison.differences), 'difference')} from the cloud."
    unread = [each.project for each in comparison.unread]
    audit.record(actor, "confirmed", restore, note=note, after={"unread": unread} if unread else {})
    set_frozen(actor, frozen=restore.was_frozen)
    return restore


def _require_seen(comparison: Comparison, digest: str, *, despite_unread: bool) -> None:
    if comparison.is_reading:
        raise Conflict("A worker has yet to read every project. Wait for that.")
    if digest != comparison.digest:
        raise Conflict("The differences have changed since you saw them. Look at them again.")
    if comparison.unread and not despite_unread:
        projects = all_of(each.project for each in comparison.unread)
        message = f"The planner could not read all of {projects}. Mend that, or go on without it."
        raise Invalid.field("despite_unread", message)
