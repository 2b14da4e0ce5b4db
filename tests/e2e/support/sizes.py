"""Tests that come in two sizes."""

import pytest


def sizes(quick, long):
    """The parameters of a test that `make test` runs small, and `make torture` large."""
    return [quick, pytest.param(long, marks=pytest.mark.torture)]
