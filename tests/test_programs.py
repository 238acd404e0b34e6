"""Every program in tests/programs, as optimised code, at -O0 and on the IR interpreter."""

import re

import pytest
from expectations import find_cases
from harness import ROOT

PROGRAMS = ROOT / "tests/programs"
CASES = find_cases(PROGRAMS)
RUNS = [
    pytest.param(case, mode, id=f"{case.path.relative_to(PROGRAMS).with_suffix('')}-{mode}")
    for case in CASES
    for mode in case.modes
]


@pytest.mark.parametrize(("case", "mode"), RUNS)
def test_program(case, mode, tmp_path):
    if fault := case.check(mode, tmp_path):
        pytest.fail(fault, pytrace=False)


def test_a_program_without_expectations_is_imported_by_another():
    texts = "\n".join(case.text for case in CASES)
    imported = set(re.findall(r"^\s*(?:from|import) ([\w.]+)", texts, re.M))
    names = {part for module in imported for part in module.split(".")} | {"__init__"}
    assert [case.path for case in CASES if not case.modes and case.path.stem not in names] == []
