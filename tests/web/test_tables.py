import csv

from django.db import connection
from django.test.utils import CaptureQueriesContext

from planner.fleet.models import Pool
from planner.teams import tokens
from planner.teams.models import Role, Team
from planner.web import formats
from tests.support import h100, l4
from tests.web.conftest import text_of

LISTS = ["/pools/", "/requests/", "/audit/", "/clusters/", "/teams/", "/people/", "/tokens/"]
LISTS += ["/catalog/", "/catalog/zones/", "/catalog/reservations/", "/catalog/quotas/"]


def exported(visitor, url, **query):
    return list(csv.DictReader(visitor.get(url, {"export": "csv", **query}).text.splitlines()))


def test_80_gb_on_spot_cheapest_first(acme, as_):
    rows = exported(as_(acme.dev), "/catalog/", min_gpu_memory=80, provisioning="spot")

    prices = [float(row["Per GPU-hour"]) for row in rows if row["Per GPU-hour"]]
    assert prices == sorted(prices)
    assert len(prices) > 50
    assert {row["Provisioning"] for row in rows} == {"Spot"}
    assert min(float(row["Memory"]) for row in rows) == 80


def test_the_matrix_has_a_price_only_where_the_gpu_is_offered(acme, as_):
    rows = exported(
        as_(acme.dev), "/catalog/zones/", region="us-central1", provisioning="on_demand"
    )

    l4_prices = {row["Zone"]: row["L4"] for row in rows}
    assert (l4_prices["us-central1-a"], l4_prices["us-central1-f"]) == ("0.7068", "")


def test_reservations_show_use_and_name_only_ones_own_teams(acme, as_):
    (row,) = exported(as_(acme.dev), "/catalog/reservations/", q="spare")

    assert (row["Machines"], row["Use"], row["Free"]) == ("4", "0", "4")
    assert row["Teams"] == "vision, 1 other"


def test_promised_machines_are_not_offered_again(acme, as_):
    acme.apply(h100(0, max_nodes=3))
    acme.approve(acme.submit(h100(1, name="coming")))
    dev = as_(acme.dev)

    (row,) = exported(dev, "/catalog/reservations/", q="spare")

    assert (row["Free"], row["Not promised"]) == ("4", "0")
    assert "/design/?" not in dev.get("/catalog/reservations/").text


def test_the_catalog_opens_on_what_the_user_could_ask_for(acme, as_):
    page = as_(acme.dev).get("/catalog/")

    assert all("Design a pool" in row for row in page.context["rows"])
    assert "?nearby=on&amp;page=2" in page.text


def test_a_failed_sync_is_announced_with_its_age(acme, cloud, as_):
    cloud.fault(method="GET", path="aggregated/reservations", status=503, times=None)
    acme.sync()

    page = text_of(as_(acme.dev).get("/catalog/reservations/"))

    assert "Reservations of acme-ml were last read in full just now" in page
    assert "h100-spare" in page


def test_pages_hold_every_row_once(acme, as_):
    for number in range(60):
        Team.objects.create(name=f"team-{number:02}")
    admin = as_(acme.admin)

    first, second = (admin.get("/teams/", {"sort": "-team", "page": page}) for page in (1, 2))

    assert (len(first.context["rows"]), len(second.context["rows"])) == (50, 12)
    assert "vision" in first.context["rows"][0]
    assert "speech" in second.context["rows"][-1]
    assert (first.context["next_page"], second.context["next_page"]) == (2, None)


def test_every_column_sorts_both_ways(acme, as_):
    acme.apply()
    tokens.issue(acme.admin, name="ci")
    admin = as_(acme.admin)
    for url in LISTS:
        page = admin.get(url).context
        for key in filter(None, (heading["sort"] for heading in page["headings"])):
            for order in (key, f"-{key}"):
                assert len(admin.get(url, {"sort": order}).context["rows"]) == len(page["rows"])
    nodes = [int(row["Nodes"]) for row in exported(admin, "/pools/", sort="-nodes")]
    assert nodes == sorted(nodes, reverse=True)


def test_a_bad_filter_is_named_and_lists_nothing(acme, as_):
    admin = as_(acme.admin)
    for url in LISTS:
        response = admin.get(url, {"q": "\x00", "page": "9" * 30, "sort": "nothing"})
        assert (response.status_code, response.context["rows"]) == (400, []), url
        assert "Search: Null characters" in text_of(response)


def test_an_export_cannot_run_as_a_formula(acme, as_):
    acme.submit(reason='=HYPERLINK("http://example.test")')

    (row,) = exported(as_(acme.approver), "/requests/")

    assert row["Reason"].startswith("'=")
    assert row["Monthly USD at maximum"] == "2532.58"


def test_queries_do_not_grow_with_the_rows(acme, as_):
    def counts():
        found = {}
        for url in ["/", "/design/", "/projects/", *LISTS]:
            admin.get(url)  # the catalog is read once after each sync
            with CaptureQueriesContext(connection) as queries:
                admin.get(url)
            found[url] = len(queries)
        return found

    admin = as_(acme.admin)
    acme.submit()
    tokens.issue(acme.admin, name="ci")
    few = counts()
    pool = Pool.objects.first()
    for number in range(8):
        team = Team.objects.create(name=f"team-{number}")
        acme.cluster.teams.add(team)
        member = acme.member(f"dev-{number}", team, Role.REQUESTER)
        acme.submit(l4(name=f"pool-{number}"), by=member, team=team)
        tokens.issue(member, name="ci")
        copy = Pool(cluster=acme.cluster, name=f"copy-{number}", team=team)
        copy.want(pool.spec)
        copy.save()

    assert counts() == few
    assert max(few.values()) <= 34


def test_backticks_mark_code_and_the_rest_stays_text():
    shown = formats.with_code("Add `a=<b>` after <i>, or `not")
    assert shown == "Add <code>a=&lt;b&gt;</code> after &lt;i&gt;, or `not"
