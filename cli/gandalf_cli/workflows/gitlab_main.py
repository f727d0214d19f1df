"""A project's own .gitlab-ci.yml, which includes Gandalf's jobs and names the stages that they may use.

It is read as text: an edit must keep its comments, and its `!reference` tags are no plain YAML.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

MAIN_FILE = ".gitlab-ci.yml"
INCLUDED = ".gitlab/gandalf*.yml"
_ENTRY = f'- local: "{INCLUDED}"'
_FROM_ELSEWHERE = re.compile(r"\b(?:project|remote|template|component|https?):|\$")
_GAP = r"[ \t]*(?:#.*)?\r?\n"


class JobStages(NamedTuple):
    check: str = "test"
    deploy: str = "deploy"
    # Whether a file that is not in this repository may set other stages.
    is_guess: bool = False


def pipeline_files(files: Mapping[str, str]) -> list[str]:
    """The main file and those of this repository that it includes. Each overrides the ones after it."""
    found: list[str] = []
    waiting = [MAIN_FILE] if MAIN_FILE in files else []
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        found.append(path)
        local = re.sub(r"\b(?:file|template|remote):.*", "", _section("include", files[path]))
        for name in re.findall(r"[\w.*/-]+\.ya?ml", local):
            pattern = re.escape(name.removeprefix("./").lstrip("/")).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
            waiting += sorted(each for each in files if re.fullmatch(pattern, each))
    return found


def choose_stages(files: Mapping[str, str]) -> JobStages:
    """GitLab refuses a pipeline whose job names a stage that `stages` lacks."""
    texts = [files[path] for path in pipeline_files(files)]
    listed = next(filter(None, (_section("stages", text) for text in texts)), "")
    is_in_main = bool(_section("stages", files.get(MAIN_FILE, "")))
    is_guess = not is_in_main and any(_FROM_ELSEWHERE.search(_section("include", text)) for text in texts)
    names = [name for row in re.split(r"[,\n]", listed) if (name := row.strip(" \t\r[]").lstrip("- ").strip("\"'"))]
    if not (names := [name for name in names if name not in (".pre", ".post")]):
        return JobStages(is_guess=is_guess)
    return JobStages("test" if "test" in names else names[0], "deploy" if "deploy" in names else names[-1], is_guess)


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
    """What follows a key of the top level, up to the next, without comments."""
    found = re.search(rf"^{key}:(.*(?:\n(?:[ \t\r#\]-].*|$))*)", text, re.MULTILINE)
    return re.sub(r"#.*", "", found[1]) if found else ""
