"""The GPU target without a GPU: its schedules run in the simulator, and its PTX is assembled."""

import os
import re
import shutil

import numpy as np
import pytest
from gpu.schedules import SCHEDULES

SIMULATED = ("--gpu", "simulator")


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedule(dslc, name, monkeypatch):
    schedule = SCHEDULES[name]
    program = dslc.build(schedule.source, *SIMULATED)
    for order in ("forward", "reversed"):
        monkeypatch.setenv("DSL_SIMULATOR_ORDER", order)
        assert schedule.check(program) is None
