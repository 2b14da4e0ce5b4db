"""SIGKILL at random moments under load, with retries, ordering, replay and retention running."""

import pytest
from support.trial import Trial


@pytest.mark.parametrize("kills", [12, pytest.param(1000, marks=pytest.mark.torture)])
def test_no_kill_loses_an_acknowledged_event(daemons, receivers, dice, report, kills):
    trial = Trial(daemons, receivers, dice)
    for _ in range(kills):
        trial.run_and_kill()
        trial.check()
    report(trial.finish())
    assert trial.acknowledged
