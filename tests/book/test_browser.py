"""The built book, read from the file system in Chromium."""

import os
import re
import shutil
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
HTML = ROOT / "_build" / "html"
TOC = yaml.safe_load((ROOT / "_toc.yml").read_bytes())
PAGES = [TOC["root"], *(page["file"] for part in TOC["parts"] for page in part["chapters"])]
CHAPTERS = [page for page in PAGES if (ROOT / f"{page}.ipynb").exists()]
CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
DESKTOP, PHONE = 1400, 360

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH or in $CHROMIUM"),
    pytest.mark.skipif(not (HTML / "index.html").exists(), reason="no built book: run `make book`"),
]

FAULTS = r"""async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  document.querySelectorAll('details').forEach(folded => folded.open = true);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const prose = document.querySelector('article').cloneNode(true);
  all('pre, code, script, mjx-container', prose).forEach(node => node.remove());
  const red = 'mjx-merror, [style*="color: red"], [mathcolor=red]';
  return [
    ...[...window.MathJax?.startup?.document.math ?? []]
      .filter(formula => formula.typesetRoot.querySelector(red))
      .map(formula => `red formula: ${formula.math}`),
    ...(prose.textContent.match(/.{0,30}(\$|\\[a-zA-Z(\[]).{0,30}/g) ?? [])
      .map(text => `unrendered formula: ${text}`),
    ...all('img').filter(image => !image.naturalWidth).map(image => `broken image: ${image.src}`),
    ...all('article img').filter(image => !image.alt || /\.png$/.test(image.alt))
      .map(image => `no alt text: ${image.src}`),
    ...(document.documentElement.scrollWidth > innerWidth ? ['sideways scroll: the page'] : []),
  ];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    """A tab that reaches no network, and lists in `tab.errors` what went wrong."""
    context = browser.new_context()
    tab = context.new_page()
    tab.errors = []
    tab.route(re.compile("^https?:"), lambda route: route.abort())
    tab.on("pageerror", lambda error: tab.errors.append(f"script error: {error}"))
    tab.on("requestfailed", lambda request: tab.errors.append(f"failed request: {request.url}"))
    yield tab
    context.close()


def visit(tab, page, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto((HTML / f"{page}.html").as_uri())


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def broken_links(path):
    for link in parsed(path).select("a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        if not target.exists() or (
            url.fragment and not parsed(target).find(id=unquote(url.fragment))
        ):
            yield link["href"]


@pytest.mark.parametrize(("width", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
@pytest.mark.parametrize("page", PAGES)
def test_a_page_renders_offline_without_a_fault(tab, page, width, scheme):
    tab.emulate_media(color_scheme=scheme)
    visit(tab, page, width)
    assert tab.evaluate(FAULTS) + tab.errors == []


@pytest.mark.parametrize("page", PAGES)
def test_links_within_the_book_lead_somewhere(page):
    assert list(broken_links(HTML / f"{page}.html")) == []


def test_control_a_faulty_page_is_caught_on_every_count(tab, tmp_path):
    path = tmp_path / "faulty.html"
    mathjax = (HTML / "_static/mathjax/tex-chtml.js").as_uri()
    path.write_text(rf"""<script src="{mathjax}"></script><script>missing()</script>
        <article style="width: 200vw">\(\nosuchmacro\) $x$ <img src="lost.png">
        <a href="lost.html">a</a> <a href="#lost">b</a></article>""")
    tab.goto(path.as_uri())
    assert {fault.partition(":")[0] for fault in tab.evaluate(FAULTS) + tab.errors} == {
        "broken image",
        "failed request",
        "no alt text",
        "red formula",
        "script error",
        "sideways scroll",
        "unrendered formula",
    }
    assert list(broken_links(path)) == ["lost.html", "#lost"]


def test_the_top_of_the_site_leads_to_the_front_page(tab):
    visit(tab, "index", DESKTOP)
    expect(tab).to_have_url(re.compile(f"{TOC['root']}.html$"))


def test_search_leads_to_a_page_with_the_word(tab):
    visit(tab, TOC["root"], DESKTOP)
    button = tab.locator(".search-button__button:visible")
    expect(button).to_have_count(1)
    button.click()
    box = tab.locator("input[type=search]:visible")
    box.fill("papermill")
    box.press("Enter")
    tab.locator("ul.search a[href*='rerunning']").first.click()
    expect(tab.locator("article")).to_contain_text("papermill")
    assert tab.errors == []


def test_the_phone_menu_opens_and_leads_to_a_chapter(tab):
    visit(tab, TOC["root"], PHONE)
    link = tab.locator(f".bd-docs-nav a[href='{Path(CHAPTERS[0]).name}.html']")
    expect(link).not_to_be_in_viewport()
    tab.locator(".primary-toggle:visible").click()
    link.click()
    expect(tab).to_have_url(re.compile(f"{CHAPTERS[0]}.html$"))


def test_every_slider_moves_its_figure_from_the_keyboard(tab):
    pages = [page for page in CHAPTERS if parsed(HTML / f"{page}.html").select(".sliders")]
    assert pages
    for page in pages:
        visit(tab, page, PHONE)
        for control in tab.locator(".sliders input").all():
            image = control.locator("xpath=ancestor::figure//img")
            states = []
            for key in ("Home", "End"):
                control.press(key)
                assert image.evaluate("async image => (await image.decode(), image.naturalWidth)")
                mark = control.locator("xpath=following-sibling::span").inner_text()
                assert control.get_attribute("aria-valuetext") == mark
                states.append((mark, image.get_attribute("src")))
            assert all(first != last for first, last in zip(*states, strict=True)), page
    assert tab.errors == []


@pytest.mark.parametrize("page", CHAPTERS)
def test_the_download_button_gives_the_executed_notebook(page):
    path = HTML / f"{page}.html"
    link = parsed(path).select_one("a.btn-download-source-button")
    notebook = nbformat.read(path.parent / link["href"], as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code)
    assert any("image/png" in out.get("data", {}) for cell in code for out in cell.outputs)
