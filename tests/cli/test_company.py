"""What the demo company promises to visitors and to scripts."""

import tempfile
from datetime import timedelta
from pathlib import Path

from django.test import TestCase, override_settings
from django.utils import timezone

from planner.addons.services import add_sidecar
from planner.catalog.models import FIGURES, Project, Reservation, SyncStatus
from planner.changes import services as changes
from planner.changes.models import Item, Request, State
from planner.changes.proposals import propose_again
from planner.changes.wishes import Wish
from planner.demo.founding import found_demo
from planner.demo.sign_ins import draw_sign_ins
from planner.fleet.brakes import brake_on
from planner.fleet.models import Cluster, Pool
from planner.teams.models import AuditEvent, Team, User
from tests.addons.samples import JOB
from tests.support import h100, l4


@override_settings(CLOUD_ENDPOINT="http://127.0.0.1:9")
class TestCompany(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.sign_ins = draw_sign_ins()
        with tempfile.TemporaryDirectory() as directory:
            found_demo(Path(directory) / "sandbox.db", cls.sign_ins, extra_pools=12)

    def preview(self, team, spec):
        wishes = [Wish(Cluster.objects.get(name="train"), "create", spec)]
        actor = User.objects.get(username=f"{team}-dev")
        return changes.preview(actor, team=Team.objects.get(name=team), wishes=wishes)

    def test_only_the_four_named_users_can_sign_in(self):
        users = [user for user in User.objects.all() if user.has_usable_password()]
        assert [user.username for user in users] == [
            "admin",
            "approver",
            "speech-dev",
            "vision-dev",
        ]
        assert all(user.check_password(self.sign_ins[user.username]["password"]) for user in users)
        assert [user.can_approve for user in users] == [True, True, False, False]

    def test_both_teams_have_room_for_the_spare_h100s_and_for_100_l4s(self):
        for team in ("vision", "speech"):
            for spec in (h100(4), l4(min_nodes=100, max_nodes=100), l4(name="infer")):
                proposal = self.preview(team, spec)
                assert not proposal.errors
                assert not proposal.breaches
                assert proposal.headroom
                assert all(row.fits for row in proposal.headroom)
        assert not brake_on(Cluster.objects.get(name="train"))

    def test_the_first_slurm_cluster_is_prepared_for_shards_and_the_second_is_not(self):
        clusters = Team.objects.get(name="vision").clusters.slurm()
        shown = [(each.name, each.facts.has_shards, each.facts.controller) for each in clusters]
        assert shown == [("hpc", True, "up"), ("render", False, "unknown")]

    def test_nothing_claims_the_spare_reservation(self):
        spare = Reservation.objects.get(name="h100-spare")
        assert (spare.zone, spare.machine_type, spare.free) == ("us-central1-a", "a3-highgpu-8g", 4)
        assert not Item.objects.filter(after_json__provisioning__reservation="h100-spare")

    def test_both_teams_have_pools_and_requests(self):
        for team in Team.objects.filter(name__in=["vision", "speech"]):
            assert team.pools.exclude(cluster__name__startswith="fleet-").count() >= 2
            assert team.requests.count() >= 2

    def test_there_are_requests_in_every_state(self):
        assert {request.state for request in Request.objects.all()} == {*State}
        stalled = Request.objects.get(state=State.APPLYING).rollout.steps.first()
        assert (stalled.state, stalled.nodes_ready, stalled.nodes_wanted) == ("paused", 5, 8)
        assert stalled.choices == ["wait", "keep", "move_on"]
        assert "ran out" in Request.objects.get(state=State.FAILED).outcome
        held = Request.objects.get(state=State.APPROVED).items.get()
        assert "frozen" in brake_on(held.cluster)

    def test_pending_requests_are_valid_and_show_an_eviction_and_a_shortage(self):
        pending = Request.objects.filter(state=State.PENDING)
        proposals = {request: propose_again(request) for request in pending}
        for request, proposal in proposals.items():
            assert not proposal.errors
            assert proposal.digest(request.reason) == request.digest
        assert any(request.evictions for request in pending)
        fits = [all(row.fits for row in proposal.headroom) for proposal in proposals.values()]
        assert fits.count(False) == 1
        assert any(row.rivals for proposal in proposals.values() for row in proposal.headroom)

    def test_the_fleet_shows_each_way_of_holding_things(self):
        assert Project.objects.count() == 3
        assert Project.objects.get(read_only=True).name == "acme-capacity"
        assert Cluster.objects.get(is_registered=False).name == "lab"
        assert Pool.objects.filter(protected=True).count() == 1
        assert Pool.objects.exclude(adopted_groups=[]).count() == 1

    def test_both_gpudirect_pools_are_ready_for_a_workload(self):
        for name, sidecar in (("video-encoder", "tcpx-daemon"), ("ablations", "tcpxo-daemon")):
            pool = Pool.objects.get(name=name)
            assert pool.inspection.notes == []
            assert sidecar in add_sidecar(pool, workload=JOB)

    def test_extra_pools_are_shared_among_all_teams(self):
        extra = Pool.objects.filter(cluster__name__startswith="fleet-")
        assert len(extra) == 12
        assert {pool.team for pool in extra} == set(Team.objects.all())

    def test_history_runs_forwards_from_two_weeks_ago_to_a_fresh_sync(self):
        times = list(AuditEvent.objects.order_by("id").values_list("at", flat=True))
        assert times == sorted(times)
        assert (timezone.now() - times[0]).days == 14
        an_hour_ago = timezone.now() - timedelta(hours=1)
        assert not SyncStatus.objects.filter(source__in=FIGURES, completed_at__lt=an_hour_ago)
