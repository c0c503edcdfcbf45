from decimal import Decimal

import pytest

from planner.web import formats


@pytest.mark.parametrize(
    ("amount", "shown"),
    [("1234.5", "+$1,234"), ("-0.6", "−$1"), ("-0.3", "$0"), ("0.3", "$0"), ("0", "$0")],
)
def test_a_change_that_rounds_to_nothing_has_no_sign(amount, shown):
    assert formats.usd_signed(Decimal(amount)) == shown
