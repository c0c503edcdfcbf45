import json

from planner.catalog.models import Reservation
from planner.changes.models import Request
from planner.changes.proposals import propose
from planner.changes.wishes import Wish
from planner.fleet import services as fleet
from planner.fleet.models import Cluster
from tests.api.client import Caller, faults
from tests.finder.conftest import midnight_in
from tests.support import NODE_ACCOUNT, l4
from tests.web.conftest import Visitor, text_of


def signed_in(user):
    page = Visitor()
    page.force_login(user)
    return page


def test_each_option_opens_as_exactly_what_was_offered(acme):
    serve = Cluster.objects.get(name="serve")
    address = {"project": acme.project, "location": serve.location, "cloud_name": "serve"}
    fleet.register_cluster(
        acme.admin, **address, service_accounts=[NODE_ACCOUNT], teams=[acme.vision]
    )
    Reservation.objects.get(name="l4-serving").teams.add(acme.vision)
    page, start = signed_in(acme.dev), midnight_in(3).isoformat()
    questions = [
        {"gpu": "H100", "count": 32, "days": 21, "starts_at": start},
        {"gpu": "H100", "count": 40, "days": 2},
        {"gpu": "L4", "count": 6, "region": "us-east4"},
        {"gpu": "V100", "count": 4},
    ]
    cards = [card for each in questions for card in page.get("/find/", each).context["cards"][:3]]
    assert {"Reservation l4-serving", "Reservation h100-spare"} <= {c.option.title for c in cards}

    for card in cards:
        if card.designer_url:
            response = page.send(card.designer_url, draft="1")
        else:
            response = page.post("/find/draft/", card.draft_fields)
        assert response.status_code == 302, card.option.title
        made, option = Request.objects.first(), card.option
        wishes = [Wish(part.cluster, "create", part.spec) for part in option.parts]
        offered = propose(acme.vision, wishes).items
        assert [(each.cluster, each.after) for each in made.items.all()] == [
            (each.cluster, each.after) for each in offered
        ]
        assert made.dates == option.dates


def test_a_question_that_makes_no_sense_is_refused_at_its_field(acme):
    dev = Caller(acme.dev)
    for query, field, advice in (
        ("gpu=H1000&count=1", "gpu", "Use nvidia-h100-80gb"),
        ("gpu=A100&count=1", "gpu", "Use nvidia-a100-80gb or nvidia-tesla-a100."),
        ("gpu=H100+80GB&count=1", "gpu", "Use nvidia-h100-80gb"),
        ("gpu=L4", "count", "required"),
        ("gpu=L4&count=0", "count", "greater than"),
        ("gpu=L4&count=1&team=speech", "team", "You can see no team"),
        ("gpu=L4&count=1&region=us-centrl1", "region", "Use us-central1"),
        ("gpu=L4&count=1&days=2&ends_at=2099-01-01", "ends_at", "not both"),
        ("gpu=L4&count=1&ends_at=2020-01-01", "ends_at", "has passed"),
        ("gpu=L4&count=1&ends_at=0001-01-01T00:00%2B05:00", "ends_at", "has passed"),
        ("gpu=L4&count=1&starts_at=9999-12-31&days=9", "starts_at", "five years"),
        ("gpu=L4&count=1&weeks=3", "weeks", "no such parameter"),
    ):
        assert advice in faults(dev.get(f"find/?{query}", 400))[field], query
    too_many = dev.get("find/?gpu=L4&count=100000")
    assert too_many["limits"]
    assert too_many["nearest"]["compromise"] == "fewer"

    page = signed_in(acme.dev)
    for moment in ("0001-01-01T00:00+05:00", "9999-12-31T23:59-05:00"):
        for field in ("starts_at", "ends_at"):
            assert page.get("/find/", {"gpu": "L4", "count": 1, field: moment}).status_code == 400
            assert page.get("/design/", {field: moment}).status_code == 200
            draft = {"team": "vision", "pools": json.dumps([["train", l4()]]), field: moment}
            assert page.post("/find/draft/", draft).status_code == 400
    assert page.get("/find/?gpu=L4&count=-1").status_code == 400
    for pools in ("7", '[["nowhere", {}]]', '[["train", 7]]', "[[[], 1]]"):
        assert page.post("/find/draft/", {"team": "vision", "pools": pools}).status_code == 400


def test_a_viewer_can_search_but_not_ask(acme):
    text = text_of(signed_in(acme.viewer).get("/find/?gpu=H100&count=8"))
    assert "Reservation h100-spare" in text
    assert "Open in the designer" not in text
