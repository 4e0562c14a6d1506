import sys

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="forks, and limits the size of files")
def test_a_short_fault_campaign_does_no_harm():
    from benchmarks.fault_campaign import campaign

    outcomes = campaign(range(0, 48, 2), workers=2)
    assert [outcome for outcome in outcomes if outcome.harms.total()] == []
    recoverable = [outcome for outcome in outcomes if outcome.struck and not outcome.volume_lost]
    assert len(recoverable) >= 18
    assert sum(outcome.recovered for outcome in recoverable) >= 0.9 * len(recoverable)
