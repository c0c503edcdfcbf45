import json

import pytest
from hypothesis import given
from hypothesis import settings as effort
from hypothesis import strategies as st

from planner.core import plan, rules
from planner.core.cost import cost_of
from planner.core.design import with_defaults
from planner.core.refusals import Invalid
from planner.core.spec import NodePoolSpec
from planner.core.usage import pod_snippet, slots_of
from planner.core.values import parse
from tests.core.designs import SITE, A, B, design, settings, spec
from tests.support import NODE_ACCOUNT


@pytest.mark.parametrize(
    ("asked", "path", "message"),
    [
        ({"min_nodes": -1}, "min_nodes", "greater than or equal to 0"),
        ({"min_nodes": True}, "min_nodes", "valid integer"),
        ({"max_nodes": "4"}, "max_nodes", "valid integer"),
        ({"zones": A}, "zones", "must be a list"),
        ({"zones": [f"{A}{number}" for number in range(99)]}, "zones", "Give at most"),
        ({"sharing": "mps"}, "sharing", "must be an object"),
        ({"sharing": {"mode": "vgpu"}}, "sharing.mode", "Input should be"),
        ({"name": "a\0"}, "name", "control characters"),
        ({"metadata": {"startup-script": "true"}}, "metadata", "no such setting"),
    ],
)
def test_a_wrong_shape_gets_one_finding_at_its_field(asked, path, message):
    with pytest.raises(Invalid, match=message) as refusal:
        spec(**asked)
    assert [(each.code, each.path) for each in refusal.value.findings] == [("spec.invalid", path)]


@pytest.mark.parametrize(
    ("asked", "fix"),
    [({"max_node": 1}, "Use max_nodes."), ({"sharing": {"n": 2}}, "Remove it.")],
)
def test_a_slip_in_a_setting_is_named(asked, fix):
    with pytest.raises(Invalid) as refusal:
        spec(**asked)
    assert refusal.value.findings[0].fix == fix


@pytest.mark.parametrize(("asked", "size"), [({}, "0–1"), ({"min_nodes": 3}, "3")])
def test_the_maximum_follows_the_minimum(asked, size):
    assert spec(**asked).size == size


def test_defaults_fit_the_machine_and_the_cluster():
    filled = design(machine_type="a4-highgpu-8g").spec
    assert filled.gpu.as_json() == {"type": "nvidia-b200", "count": 8}
    assert (filled.disk.type, filled.local_ssds) == ("hyperdisk-balanced", 32)
    assert (filled.zones, filled.service_account) == ((B,), NODE_ACCOUNT)


def test_defaults_follow_a_named_reservation():
    provisioning = {"model": "reservation", "reservation": "t4"}
    filled = design(machine_type="n1-standard-8", provisioning=provisioning).spec
    assert (filled.zones, filled.gpu.count, filled.local_ssds) == ((A,), 2, 1)


def test_a_shared_reservation_is_named_by_the_project_that_the_team_may_use():
    filled = design(provisioning={"model": "reservation", "reservation": "lent"}).spec
    assert filled.provisioning.reservation == "projects/acme-capacity/reservations/lent"


_text = st.text(st.characters(exclude_categories=()), max_size=5)
_junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_text, inner, max_size=2),
    max_leaves=4,
)
_damage = st.dictionaries(st.sampled_from(list(NodePoolSpec.model_fields)) | _text, _junk)


@effort(max_examples=300)
@given(_junk | st.builds(lambda sound, junk: sound | junk, settings, _damage))
def test_anything_is_either_parsed_or_refused_in_words_that_can_be_sent(data):
    try:
        said = parse(NodePoolSpec, data).as_json()
    except Invalid as refusal:
        said = [[finding.path, finding.message] for finding in refusal.findings]
    assert said
    assert json.dumps(said, ensure_ascii=False).encode()


@effort(max_examples=300)
@given(settings, st.sampled_from([SITE, None]))
def test_a_spec_with_errors_can_still_be_shown_stored_and_loaded(asked, site):
    draft = design(site, **asked)
    slots, monthly = slots_of(draft), cost_of(draft.spec, draft.catalog).monthly
    assert all(finding.message.endswith(".") for finding in rules.check(draft))
    assert slots is None or slots.per_node >= 1
    assert monthly.max is None or monthly.max >= 0
    assert "nodeSelector" in pod_snippet(draft.spec, "vision")
    assert plan.plan_steps(None, draft.spec)[-1].kind == "verify"
    assert parse(NodePoolSpec, json.loads(json.dumps(draft.spec.as_json()))) == draft.spec


@effort(max_examples=300)
@given(settings)
def test_defaults_are_filled_once_so_that_a_digest_stays_the_same(asked):
    filled = design(**asked)
    assert with_defaults(filled).spec == filled.spec
