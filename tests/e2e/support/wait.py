"""Waiting for conditions, with limits that suit a heavily loaded machine."""

import time

PATIENCE_S = 30


def wait_until(condition, what="the condition", timeout=PATIENCE_S):
    """Returns the first true value of `condition()`, or fails the test.

    `what` describes the wait. It may be a function, to report how things stood at the end.
    """
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value
