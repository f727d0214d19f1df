"""The manual's links, anchors and paths lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# The pages about Gandalf's own code. The others also name files of the reader's project.
ABOUT_THE_CODE = {"CONTRIBUTING.md", "architecture.md", "figures.md"}
# A path in code quotes starts from one of these.
FOLDERS = [ROOT / each for each in ("", "layers/gandalf/gandalf", "layers/gandalf/gandalf/service", "cli/gandalf_cli")]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def locate(path):
    return next((folder / path for folder in FOLDERS if (folder / path).exists()), None)


@each_page
def test_every_relative_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@each_page
def test_every_source_path_exists(page):
    start = r"[a-z_]+" if page.name in ABOUT_THE_CODE else "(?:layers|cli|benchmarks|examples)"
    paths = re.findall(rf"[` ]({start}/[\w./-]*)(?=[` ])", " ".join(re.findall(r"`[^`\n]+`", prose(page))))
    assert [path for path in paths if not locate(path)] == []


@each_page
def test_a_function_is_in_the_file_that_is_named_beside_it(page):
    for name, path in re.findall(r"`(?:\w+\.)?(\w+)\(\)`\s+in\s+`([\w/]+\.py)`", prose(page)):
        assert f"def {name}(" in locate(path).read_text(encoding="utf-8"), f"{name} in {path}"
