"""Dumps, their source maps as Mozilla's reader sees them, and the explorer page in Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest
from browser import Browser
from reference import run_stablehlo

STAGES = ["stable", "original", "optimized", "loops", "llvm", "asm"]
READER = Path("/usr/share/nodejs/source-map")
READ_MAP = """
const { SourceMapConsumer } = require(process.argv[1]);
const map = new SourceMapConsumer(require("fs").readFileSync(process.argv[2], "utf8"));
const mappings = [];
map.eachMapping((m) => mappings.push({ ...m, content: map.sourceContentFor(m.source) }));
console.log(JSON.stringify(mappings));
"""
MAIN_NAME = 'naïve "model".dsl'
MAIN = """\
import numpy as np
from parts import loss


def main(w: f64[d], x: f64[n, d]):
    # </script><script>document.title = "owned"</script> <!-- {{data}}
    label = "🙂é"; y = np.tanh(x @ w)
    return grad(loss)(w, x), y
"""
PARTS = """\
import numpy as np


def loss(w, x):
    return np.sum((x @ w) ** 3)
"""

needs_reader = pytest.mark.skipif(not READER.exists(), reason="needs node-source-map")


@pytest.fixture
def source(dslc):
    dslc.write(PARTS, "parts.dsl")
    return dslc.write(MAIN, MAIN_NAME)


def mapped_lines(dslc, source, stage):
    """Each line of a dump, with its mapping or None."""
    dslc("dump", source, "--stage", stage, "-o", "out.txt")
    read = json.loads(dslc.execute("node", "-e", READ_MAP, READER, "out.txt.map").stdout)
    mappings = {mapping["generatedLine"]: mapping for mapping in read}
    lines = (dslc.path / "out.txt").read_text().splitlines()
    return [(line, mappings.get(number)) for number, line in enumerate(lines, 1)]


def text_at(mapping):
    line = mapping["content"].splitlines()[mapping["originalLine"] - 1]
    return line.encode("utf-16-le")[2 * mapping["originalColumn"] :].decode("utf-16-le")


@needs_reader
@pytest.mark.parametrize("stage", STAGES)
def test_a_map_leads_to_the_users_code(dslc, source, stage):
    lines = mapped_lines(dslc, source, stage)
    mappings = [mapping for _, mapping in lines if mapping]
    assert {mapping["content"] for mapping in mappings} == {MAIN, PARTS}
    assert any(text_at(mapping) == "np.tanh(x @ w)" for mapping in mappings)
    backward = [mapping for mapping in mappings if "transpose(jvp(loss))" in mapping["name"]]
    assert any(mapping["content"] == PARTS and mapping["originalLine"] == 5 for mapping in backward)
    if stage in STAGES[:3]:
        assert [line for line, mapping in lines if " = " in line and not mapping] == []


@needs_reader
@pytest.mark.parametrize("stage", ["original", "optimized"])
def test_metadata_agrees_with_the_map(dslc, source, stage):
    string = r'("(?:[^"\\]|\\.)*")'
    pattern = rf"metadata={{op_name={string} source_file={string} source_line=(\d+)}}"
    for line, mapping in mapped_lines(dslc, source, stage):
        if " = " in line:
            name, file, number = map(json.loads, re.search(pattern, line).groups())
            assert name.startswith(mapping["name"] + "/") and name.startswith("main/")
            assert (file, number) == (mapping["source"], mapping["originalLine"])


@needs_reader
def test_ptx_maps_to_both_files(dslc, source):
    mappings = [mapping for _, mapping in mapped_lines(dslc, source, "ptx") if mapping]
    assert {mapping["content"] for mapping in mappings} == {MAIN, PARTS}
    assert any(text_at(mapping) == "np.tanh(x @ w)" for mapping in mappings)


def test_stablehlo_keeps_an_awkward_file_name(dslc, source):
    run_stablehlo.verify(dslc("dump", source, "--stage", "stable").stdout)


def test_the_page_is_reproducible_and_holds_every_stage(dslc, source):
    pages = []
    for name in ("one.html", "two.html"):
        dslc("explore", source, "-o", name)
        pages.append((dslc.path / name).read_text())
    assert pages[0] == pages[1]
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', pages[0], re.S)[1])
    for stage, name in zip(data["stages"], STAGES, strict=True):
        dumped = dslc("dump", source, "--stage", name).stdout
        assert [line[0] for line in stage["lines"]] == dumped.splitlines()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with Browser(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def page(dslc, source, browser):
    dslc("explore", source, "-o", "page.html")
    browser.open(dslc.path / "page.html")
    return browser


def test_source_text_stays_text(page):
    assert page.texts("#source .row") == MAIN.splitlines()
    assert page.texts("#files button") == [MAIN_NAME, "parts.dsl"]
    assert page.evaluate("document.title").startswith(MAIN_NAME)
    assert page.requests == []


def test_keys_lead_from_the_source_to_a_stage_and_back(page):
    page.press("2", *["ArrowDown"] * 7)
    assert any("contract(" in text for text in page.texts("#stage .linked"))
    page.press("n")
    assert page.texts("#source mark")[0] in ("x @ w", "np.tanh(x @ w)")
    assert page.texts("#details")[0].startswith(f"{MAIN_NAME}:7:")
    page.press("1")
    assert any("stablehlo.dot_general" in text for text in page.texts("#stage .linked"))


def test_the_pointer_lights_counterparts_and_follows_imports(page):
    page.point("#source .row", "np.tanh")
    assert page.texts("#stage .pointed")
    page.point("#stage .row", " mul(", click=True)
    assert page.texts("#source .linked") == [PARTS.splitlines()[4]]


def test_a_profile_is_laid_over_the_source(dslc, source, page):
    profile = dslc.path / "profile.txt"
    profile.write_text(dslc("run", source, "[1,2]", "[[1,2],[3,4]]", "--profile").stderr)
    page.choose_file("#profile", profile)
    assert page.texts("#source .row[data-share$='%']")[0] == MAIN.splitlines()[6]


def test_light_and_dark(page):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.prefer(scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_long_dump_is_drawn_a_screen_at_a_time(dslc, browser):
    body = "".join(f"    x = x * {i + 2}.5 + {i + 1}.25\n" for i in range(700))
    dslc("explore", dslc.write(f"def main(x: f64):\n{body}    return x\n"), "-o", "page.html")
    page = dslc.path / "page.html"
    # Eight copies of each stage's lines, which saves compiling a program that long.
    grow = "data.stages.forEach((s) => { s.lines = Array(8).fill(s.lines).flat(); });\n"
    page.write_text(page.read_text().replace("const ROW", grow + "const ROW"))
    browser.open(page)
    browser.evaluate("document.getElementById('stage').focus()")
    browser.press("End", "ArrowUp")
    assert int(browser.evaluate("document.querySelector('#stage .row').dataset.number")) > 20000
    assert len(browser.texts("#stage .row")) < 100
