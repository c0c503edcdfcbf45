from planner.allowances.models import allowance_of
from planner.allowances.services import set_allowance
from planner.teams.models import AuditEvent
from tests.api.client import Caller, faults
from tests.support import codes
from tests.web.conftest import Fields, Visitor, errors_of, text_of

PATH = "teams/vision/allowance/"


def test_an_admin_sets_and_lifts_limits_by_api_and_it_is_audited(acme):
    admin = Caller(acme.admin)
    acme.apply()
    admin.patch(PATH, {"gpu_limits": {"nvidia-l4": 3, "nvidia-b200": 0}, "monthly_budget_usd": 9.5})
    admin.patch(PATH, {"gpu_limits": {"nvidia-b200": None}})

    seen = Caller(acme.viewer).get(PATH)
    assert (seen["gpu_limits"], seen["monthly_budget_usd"]) == ({"nvidia-l4": 3}, 9.5)
    assert [(each["gpu"], each["now"], each["left"]) for each in seen["gpus"]] == [
        ("nvidia-l4", 4, -1)
    ]
    latest = AuditEvent.objects.visible_to(acme.viewer).filter(action="allowance.set").first()
    assert (latest.actor, latest.after) == ("admin", {"gpu_limits": {"nvidia-l4": 3}})

    for limits in ({"H100": 1}, {"h100": None}):
        assert "Use nvidia-h100-80gb" in admin.patch(PATH, {"gpu_limits": limits}, 400)["detail"]
    for limits in ([], None, *({"nvidia-l4": n} for n in (-1, 1.5, True, "4", 10**7))):
        assert "gpu_limits" in faults(admin.patch(PATH, {"gpu_limits": limits}, 400))
    for budget in (-1, "lots", "NaN", 1e30, True):
        assert faults(admin.patch(PATH, {"monthly_budget_usd": budget}, 400))
    assert admin.get(PATH)["gpu_limits"] == {"nvidia-l4": 3}


def test_the_form_changes_only_what_was_touched(acme):
    page, url = Visitor(), "/teams/vision/allowance/"
    page.force_login(acme.admin)
    stale = Fields(page.get(url)).values
    page.send(url, **{"nvidia-l4": "8", "monthly_budget_usd": "1000"})
    page.post(url, stale | {"nvidia-b200": "0"})

    allowance = allowance_of(acme.vision)
    assert allowance.gpu_limits == {"nvidia-l4": 8, "nvidia-b200": 0}
    assert allowance.monthly_budget_usd == 1000
    assert "L4 0 of 8" in text_of(page.get("/teams/vision/"))
    assert "nvidia-l4" in errors_of(page.send(url, **{"nvidia-l4": "-1"}))

    page.send(url, **{"nvidia-l4": "", "monthly_budget_usd": ""})
    assert allowance_of(acme.vision).gpu_limits == {"nvidia-b200": 0}
    assert allowance_of(acme.vision).monthly_budget_usd is None


def test_one_click_in_the_designer_brings_a_pool_within_the_limit(acme):
    set_allowance(acme.admin, acme.vision, gpu_limits={"nvidia-l4": 3})
    page, url = Visitor(), "/design/?name=big&min_nodes=8&max_nodes=8"
    page.force_login(acme.dev)
    position = codes(page.get(url).context["findings"]).index("allowance.over-limit")

    fixed = page.send(url, fix=position)

    assert (Fields(fixed).values["min_nodes"], Fields(fixed).values["max_nodes"]) == ("3", "3")
    assert "allowance.over-limit" not in codes(fixed.context["findings"])
