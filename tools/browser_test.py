"""Use the HTML report in headless Chromium, as a reader would. `./dev browser` runs it."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

GRAPHSPEC = Path(__file__).parents[1] / "build/bin/graphspec"
PICTURES = ("graph", "memory", "timeline", "tiles", "passes")
CHAIN = 'model.text = "g (float[4] x) => (y) { a = Neg (x)  y = Relu (a) }"\n'
PIPELINE = """
device = { ipus = 2, tiles_per_ipu = 16 }
training.loss = "loss"
weights."w*" = "random"
options = { sharding = "manual", pipeline = true, accumulation = 3 }
annotate."@b".ipu = 1
expect = { golden = ["ir"], ops.Stash = 1 }
model.text = '''
g (float[8,32] x, float[32,32] w0, float[32,32] w1) => (loss) {
  a    = MatMul (x, w0)
  b    = MatMul (a, w1)
  loss = ai.graphcore.L1 (b)
}'''
"""

Open = Callable[..., Page]


def graphspec(folder: Path, *arguments: str) -> int:
    return subprocess.run([GRAPHSPEC, *arguments], cwd=folder, capture_output=True, check=False).returncode


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.exit("Chromium is not on the path. On Debian, `apt-get install chromium` gives it.", 2)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def report(browser: Browser, tmp_path: Path) -> Iterator[Open]:
    """Opens the page that a command writes. The test fails if the page complains or fetches anything."""
    file = tmp_path / "report.html"
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    events: list[str] = []
    page.on("console", lambda message: events.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: events.append(f"error: {error}"))
    page.on("dialog", lambda dialog: events.append(f"dialog: {dialog.message}"))
    page.on("request", lambda request: events.append(f"request: {request.url}"))

    def open_page(*arguments: str, status: int = 1) -> Page:
        assert graphspec(tmp_path, *arguments, file.name) == status
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert set(events) == {f"request: {file.as_uri()}"}


def expect_each_picture(page: Page) -> None:
    for picture in PICTURES:
        expect(page.locator(f"[data-picture={picture}] :is(.item, li)").first).to_be_visible()


def test_a_failure_has_its_diff_and_pictures(report: Open, tmp_path: Path) -> None:
    (tmp_path / "a.toml").write_text(CHAIN + "expect.ops.Neg = 7")
    (tmp_path / "good.toml").write_text(CHAIN + "expect.outputs.y = [0, 0, 0, 0]\ninputs.x = [1, 2, 3, 4]")
    (tmp_path / "pipeline.toml").write_text(PIPELINE)
    graphspec(tmp_path, "test", "pipeline.toml", "--update")
    (tmp_path / "pipeline.toml").write_text(PIPELINE.replace("Stash = 1", "Stash = 0").replace("[8,", "[4,"))
    page = report("test", ".", "--html")

    expect(page.locator("h1")).to_have_text("2 failed")
    page.get_by_role("radio", name="2 failed").check()
    expect(page.locator("#rows > *")).to_have_count(2)
    page.locator("#rows > *", has_text="pipeline").click()
    expect(page.locator(".diff .removed").first).to_contain_text("float[8,32]")
    expect(page.locator(".diff .added").first).to_contain_text("float[4,32]")
    expect(page.locator(".excerpt mark").first).to_contain_text("Stash = 0")
    expect_each_picture(page)
    expect(page.locator(".frame .marked", has_text="Stash")).to_have_count(1)
    expect(page.locator(".track .item")).to_have_count(3 * 3)
    expect(page.locator(".grid i")).to_have_count(2 * 16)
    page.get_by_role("button", name="Show in graph").click()
    expect(page.locator("[data-picture=graph] .readout")).to_contain_text("= Stash<size=3>")

    page.reload()
    expect(page.locator("h2")).to_have_text("pipeline")
    page.get_by_role("radio", name="1 passed").check()
    expect_each_picture(page)


def test_the_keyboard_is_enough(report: Open, tmp_path: Path) -> None:
    (tmp_path / "s.toml").write_text(CHAIN + 'matrix.n = [0, 1, 2]\nexpect.ops.ReluInplace = "{{ n }}"')
    page = report("test", "s.toml", "--html")
    for key, case in [("j", 2), ("ArrowDown", 1), ("n", 0), ("End", 1), ("k", 2)]:
        page.keyboard.press(key)
        expect(page.locator("h2")).to_have_text(f"s[n={case}]")
    page.keyboard.type("/EXPECTED n=0\n")
    expect(page.locator("#shown")).to_have_text("1 of 3")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("[data-picture=graph] .readout")).to_contain_text("a = Neg")


def test_the_graph_is_the_one_that_the_check_saw(report: Open, tmp_path: Path) -> None:
    (tmp_path / "s.toml").write_text(CHAIN + 'expect = { after = "import", ops.Relu = 0 }')
    page = report("test", "s.toml", "--html")
    expect(page.locator(".notice")).to_contain_text("after the pass import")
    expect(page.locator(".frame .marked text").first).to_have_text("Relu")


def test_a_case_that_does_not_compile_shows_its_last_sound_graph(report: Open, tmp_path: Path) -> None:
    (tmp_path / "s.toml").write_text(CHAIN + 'options.sharding = "phases"\nexpect.ops.Relu = 1')
    page = report("test", "s.toml", "--html")
    expect(page.locator(".notice")).to_contain_text("after the pass")
    expect(page.locator(".frame .item")).to_have_count(2)


def test_markup_in_names_stays_text(report: Open, tmp_path: Path) -> None:
    name = "</script><b id=x>&lt;'<!--\\N"
    quoted = name.replace("\\", "\\\\")
    model = f'g (float[4] x) => (y) {{ "{quoted}" = Neg (x)  y = Relu ("{quoted}") }}'
    spec = f"matrix.s = [{json.dumps(name)}]\nmodel.text = {json.dumps(model)}\n"
    spec += 'inputs.x = "{{ length(s) }}"\n'
    (tmp_path / "<i>.toml").write_text(spec + 'expect.schedule = ["Relu", "Neg"]')
    (tmp_path / "\x1b\udcff.toml").write_text("<b> = 1")
    page = report("test", ".", "--html", status=2)

    expect(page.locator("h2")).to_have_text("␛\ufffd.toml")
    expect(page.locator(".excerpt")).to_contain_text("<b> = 1")
    page.keyboard.press("j")
    expect(page.locator("h2")).to_have_text(f"<i>[s={name}]")
    expect(page.locator(".frame .item").first).to_contain_text(name)
    expect_each_picture(page)
    expect(page.locator("b, #x")).to_have_count(0)


def test_ten_thousand_cases(report: Open, tmp_path: Path) -> None:
    matrix = f"matrix = {{ a = {[*range(100)]}, b = {[*range(100)]} }}\n"
    matrix += 'inputs.x = "{{ a }}"\n'
    (tmp_path / "many.toml").write_text(CHAIN + matrix + 'expect.ops.ReluInplace = "{{ b % 2 }}"')
    (tmp_path / "one.toml").write_text(CHAIN + "expect.ops.ReluInplace = 0")
    page = report("test", ".", "--html")

    expect(page.locator("#shown")).to_have_text("10,001 of 10,001")
    assert page.locator("#rows > *").count() < 100
    page.keyboard.press("End")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    page.locator("#search").fill("[a=99,b=98]")
    expect(page.locator("#rows > *")).to_have_count(1)
    expect(page.locator(".notice")).to_contain_text("up to 100 cases")
    # The first spec's 5,000 failures leave a turn for the second's.
    page.locator("#search").fill("one")
    expect_each_picture(page)


def test_a_large_graph_shows_the_marked_op_and_its_neighbours(report: Open, tmp_path: Path) -> None:
    nodes = " ".join(f"t{n + 1} = {'Sin' if n == 1500 else 'Tanh'} (t{n})" for n in range(2000))
    model = f'model.text = "g (float[4] t0) => (t2000) {{ {nodes} }}"\n'
    (tmp_path / "s.toml").write_text(model + "options.inplace = false\nexpect.ops.Sin = 0")
    page = report("test", "s.toml", "--html")
    expect(page.locator("[data-picture=graph] figcaption")).to_contain_text("of 2,000 ops")
    expect(page.locator(".frame .marked", has_text="t1501")).to_be_in_viewport()
    expect(page.locator(".frame .item", has_text="t1502")).to_be_in_viewport()


def test_compile_draws_one_model(report: Open, tmp_path: Path) -> None:
    (tmp_path / "s.toml").write_text(
        PIPELINE.replace('"manual", pipeline = true', '"phases", execution_phases = 2')
    )
    page = report("compile", "s.toml", "--emit", "html", "-o", status=0)
    expect_each_picture(page)
    expect(page.locator(".track .item").first).to_have_text("phase 0")
