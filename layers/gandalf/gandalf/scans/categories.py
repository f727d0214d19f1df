"""Which of Gandalf's categories a scanner's rule belongs to."""

import re

from gandalf.report.finding import Category
from gandalf.scans.sarif import SarifResult, SarifRule, SarifRun

_CWE = re.compile(r"cwe[-_ :/]?0*(\d{1,5})", re.IGNORECASE)

# Bandit's tests. ruff and flake8-bandit give them the same numbers after an S, and no CWE.
_BANDIT_TOOLS = re.compile(r"bandit|ruff|flake8", re.IGNORECASE)
_BY_BANDIT_TEST = {
    Category.INJECTION: {102, 202, 301, 302, 307, 308, 310, *range(313, 321), *range(403, 412), 506, *range(601, 615)}
    | set(range(701, 705)),
    Category.SECRETS: {105, 106, 107},
    Category.AUTH: {412},
    Category.CRYPTOGRAPHY: {303, 304, 305, 311, 312, 321, 323, 324, 401, 402, 413, 415}
    | {*range(501, 506), 507, 508, 509},
    Category.CONFIGURATION: {103, 104, 108, 113, 201, 306},
    Category.DEPENDENCY_RISK: {615},
}

_BY_CWE = {
    Category.INJECTION: {20, 22, 23, 73, 74, 77, 78, 79, 80, 88, 89, 90, 91, 93, 94, 95, 96, 113, 116, 117, 502, 564}
    | {601, 611, 643, 917, 918, 943, 1321, 1336},
    Category.SECRETS: {256, 259, 260, 321, 522, 540, 547, 798},
    Category.AUTH: {269, 284, 285, 287, 288, 290, 306, 307, 345, 346, 347, 352, 384, 521, 613, 639, 640, 862, 863},
    Category.CRYPTOGRAPHY: {295, 297, 310, 311, 319, 322, 323, 326, 327, 328, 329, 330, 331, 338, 759, 760, 780, 916},
    Category.DATA_EXPOSURE: {200, 201, 209, 212, 213, 312, 359, 497, 532, 538, 548, 552, 598, 668, 922},
    Category.CONFIGURATION: {16, 215, 250, 276, 377, 489, 605, 614, 693, 732, 942, 1004, 1021, 1188, 1275},
    Category.DEPENDENCY_RISK: {494, 506, 829, 937, 1035, 1104, 1357, 1395},
    Category.RACE_CONDITION: {362, 363, 364, 366, 367, 662, 667, 820, 821},
    Category.TYPE_SAFETY: {476, 681, 704, 843, 1287},
}

_BY_WORD = {
    Category.DEPENDENCY_RISK: r"cve|ghsa|osv|pysec|rustsec|dependency|outdated",
    Category.RLS: r"rls|row level security",
    Category.INJECTION: r"injection|sqli|xss|ssrf|xxe|eval|traversal|deseriali[sz]ation"
    r"|child process|non literal|unsafe regex|mustache escape|(?:bidi|invisible) characters"
    r"|no (?:new func|script url|danger|unsanitized|v html|inner html|document write)",
    Category.SECRETS: r"secrets?|passwords?|credentials?|(?:api|private|access) (?:key|token)|gitleaks|trufflehog",
    Category.CRYPTOGRAPHY: r"crypto\w*|cipher|md5|sha1|tls|ssl|pseudo ?random\w*|insecure random|timing attacks?",
    Category.AUTH: r"auth|authentication|authori[sz]ation|csrf|jwt|session",
    Category.RACE_CONDITION: r"race|toctou",
    Category.DATA_EXPOSURE: r"exposure|disclosure|new buffer|buffer noassert",
    Category.CONFIGURATION: r"misconfiguration|debug|cors",
}


def categorise(run: SarifRun, result: SarifResult) -> Category:
    """By Bandit's number, else by the first CWE that is known, else by the words of the rule's name and tags."""
    tool, rule = run.tool.driver.name, run.rule_of(result)
    tags = _tags(result, rule)
    tests = re.findall(r"^[BS]([0-9]{3})$", rule.id) if _BANDIT_TOOLS.search(tool) else []
    words = re.sub(r"[\W_]+", " ", " ".join([tool, rule.id, rule.name, *tags]).lower())
    by_word = (found for found, pattern in _BY_WORD.items() if re.search(rf"\b(?:{pattern})\b", words))
    by_number = _look_up(_BY_BANDIT_TEST, tests) or _look_up(_BY_CWE, _CWE.findall(" ".join(tags)))
    if tool == "zizmor" and not re.search("injection|hardcoded", rule.id):  # its `secrets` are named, and not shown
        return Category.CONFIGURATION
    return by_number or next(by_word, Category.QUALITY)


def _look_up(table: dict[Category, set[int]], numbers: list[str]) -> Category | None:
    return next((category for number in numbers for category, known in table.items() if int(number) in known), None)


def _tags(result: SarifResult, rule: SarifRule) -> list[str]:
    taxa = [f"{each.tool_component.name} {each.id}" for each in (*result.taxa, *(r.target for r in rule.relationships))]
    values = [rule.properties.get("cwe", []), rule.properties.get("tags", []), taxa]
    return [str(tag) for value in values for tag in (value if isinstance(value, list) else [value])]
