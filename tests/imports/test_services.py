from datetime import date

import pytest

from planner.changes.models import Request
from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.fleet import services as fleet
from planner.formats import detect, report
from planner.imports import exports, plans, services
from planner.teams.models import AuditEvent
from tests.formats.samples import BLUEPRINT, HAMI, MIG_ON_L4, TWO_SSD_MODES, native, terraform
from tests.support import l4


def plan(acme, *texts, by=None):
    documents = [
        detect.named_by_content(f"{number}/file", detect.document("", text))
        for number, text in enumerate(texts)
    ]
    read = report.check(documents, {}, date(2026, 10, 1))
    return plans.plan(by or acme.dev, team=acme.vision, cluster=acme.cluster, report=read)


def outcomes(planned):
    return {row.checked.name: row.outcome for row in planned.rows}


def test_sound_pools_are_submitted_and_faulty_ones_drafted_once(acme):
    texts = (native(), MIG_ON_L4, BLUEPRINT, HAMI)
    imported = services.carry_out(acme.dev, plan(acme, *texts), reason="Moving in")
    assert [(each.state, each.title, each.reason[:9]) for each in imported.requests] == [
        ("pending", "Create l4-shared", "Moving in"),
        ("draft", "Create workers", "Moving in"),
    ]
    assert "workers: With no reservation affinity" in imported.requests[1].reason
    again = plan(acme, *texts)
    assert set(outcomes(again).values()) == {"requested", "check_only"}
    with pytest.raises(Invalid, match="nothing here"):
        services.carry_out(acme.dev, again)


def test_a_fault_that_the_spec_cannot_show_makes_a_draft_and_a_comment(acme):
    [draft] = services.carry_out(acme.dev, plan(acme, TWO_SSD_MODES)).requests
    assert draft.state == "draft"
    assert "SSD" in AuditEvent.objects.about(draft).get(action="request.commented").note


def test_a_managed_pool_is_changed_only_if_it_differs(acme):
    acme.apply(l4(sharing={"mode": "none"}))
    assert outcomes(plan(acme, native())) == {"l4-shared": "unchanged"}
    [request] = services.carry_out(acme.dev, plan(acme, native(most=6))).requests
    assert request.title == "Update l4-shared"


def test_every_export_of_a_made_or_adopted_pool_comes_back_unchanged(acme):
    acme.apply(l4())
    acme.adopt("notebooks-t4")
    for pool in (acme.pool(), acme.pool("notebooks-t4")):
        for target in exports.targets_for(pool.spec):
            planned = plan(acme, exports.export(pool.spec, pool.cluster, target).text)
            assert outcomes(planned) == {pool.name: "unchanged"}, target


def test_only_an_admin_assigns_an_existing_pool_and_it_stays_observe_only(acme):
    text = terraform("notebooks-t4", machine="var.machine")
    assert outcomes(plan(acme, text)) == {"notebooks-t4": "needs_admin"}
    services.carry_out(acme.admin, plan(acme, text, by=acme.admin))
    pool = acme.pool("notebooks-t4")
    assert (pool.team, pool.is_managed, Request.objects.count()) == (acme.vision, False, 0)
    assert outcomes(plan(acme, text)) == {"notebooks-t4": "unchanged"}


def test_another_teams_pool_is_neither_taken_nor_disclosed(acme):
    text = terraform("notebooks-t4")
    while_free, stale = plan(acme, text), plan(acme, text, by=acme.admin)
    fleet.assign_pool(acme.admin, acme.pool("notebooks-t4"), team=acme.speech)

    assert plan(acme, text).rows == while_free.rows
    assert while_free.rows[0].pool is None
    assert outcomes(plan(acme, text, by=acme.admin)) == {"notebooks-t4": "taken"}
    with pytest.raises(Conflict):
        services.carry_out(acme.admin, stale)
    assert acme.pool("notebooks-t4").team == acme.speech


def test_nothing_is_stored_while_anything_is_unknown_unreadable_or_unseen(acme):
    for text in (terraform(most="var.most"), terraform()[:-3]):
        with pytest.raises(Invalid):
            services.carry_out(acme.dev, plan(acme, native(), text))
    with pytest.raises(Conflict):
        services.carry_out(acme.dev, plan(acme, native()), digest=plan(acme, native(most=2)).digest)
    with pytest.raises(Forbidden):
        plan(acme, HAMI, by=acme.viewer)
    assert not Request.objects.exists()


def test_a_cluster_of_the_other_kind_is_named_as_the_obstacle(acme):
    assert "runs GKE. Choose a Slurm cluster" in plan(acme, BLUEPRINT, HAMI).obstacle
