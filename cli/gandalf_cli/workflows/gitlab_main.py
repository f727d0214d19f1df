"""A project's own .gitlab-ci.yml, which includes Gandalf's jobs and names the stages that they may use.

It is read as text: an edit must keep its comments, and its `!reference` tags are no plain YAML.
"""

import re
from typing import NamedTuple

MAIN_FILE = ".gitlab-ci.yml"
INCLUDED = ".gitlab/gandalf*.yml"
_ENTRY = f'- local: "{INCLUDED}"'
_GAP = r"[ \t]*(?:#.*)?\r?\n"


class JobStages(NamedTuple):
    check: str = "test"
    deploy: str = "deploy"


def choose_stages(text: str) -> JobStages:
    """GitLab refuses a pipeline whose job names a stage that `stages` lacks."""
    listed = re.sub(r"#.*", "", _section("stages", text))
    names = [name for row in re.split(r"[,\n]", listed) if (name := row.strip(" \t\r[]").lstrip("- ").strip("\"'"))]
    if not (names := [name for name in names if name not in (".pre", ".post")]):
        return JobStages()
    return JobStages("test" if "test" in names else names[0], "deploy" if "deploy" in names else names[-1])


def with_include(text: str) -> str | None:
    """None where `include` is written in a form that takes no further line."""
    if INCLUDED in text:
        return text
    end = "\r\n" if "\r\n" in text else "\n"
    if not re.search(r"""^["']?include["']?\s*:""", text, re.MULTILINE):
        return text + end * (bool(text) + (not text.endswith("\n") and bool(text))) + f"include:{end}  {_ENTRY}{end}"
    if found := re.search(rf"^include:(?:{_GAP})+(?=( *)- )", text, re.MULTILINE):
        return f"{text[: found.end()]}{found[1]}{_ENTRY}{end}{text[found.end() :]}"
    return None


def may_skip_merge_requests(text: str) -> bool:
    """Whether `workflow` has rules, and none of them speaks of merge requests."""
    workflow = _section("workflow", text)
    return "rules:" in workflow and not re.search("merge_request|MERGE_REQUEST", workflow)


def _section(key: str, text: str) -> str:
    """What follows a key of the top level, up to the next."""
    found = re.search(rf"^{key}:(.*(?:\n(?:[ \t\r#\]-].*|$))*)", text, re.MULTILINE)
    return found[1] if found else ""
