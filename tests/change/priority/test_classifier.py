import pytest

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.priority.classifier import MAX_BULK_CHANGE, MAX_BULK_FILE
from gandalf.settings import Settings
from tests.support.changes import make_change

PATHS = {
    "CRITICAL": """lib/auth.ts hooks/useAuthGuard.ts middleware.ts supabase/migrations/1.sql prisma/schema.prisma
        app/api/webhooks/x/route.ts lib/stripe.ts .env.production .gandalf.toml apps/web/.gandalf.toml docs/seed.sql
        nav.permissions.json scripts/.env.sh""",
    "HIGH": """app/api/cron/x/route.ts app/cart/actions.ts package.json requirements.txt docs/requirements.txt
        pnpm-lock.yaml .github/workflows/ci.yml Dockerfile infra/main.tf .github/workflows/navigation.yml
        k8s/nav-service.yaml .gitlab/nav-deploy.yml infra/messages/sqs.json""",
    "MEDIUM": """lib/author.ts docs/app/page.tsx i18n/request.ts locales/index.js static/app.js components/sidebar.tsx
        what.unknown scripts/build.sh messages/config.json config/messages/sqs.yaml messages/my-app.json CLAUDE.md
        apps/web/AGENTS.md .claude/commands/ship.md .github/copilot-instructions.md prompts/triage.md bin/changelog""",
    "SKIP": """README.md docs/auth.md LICENSE locales/fr.json messages/pt-BR.json po/de.po public/logo.png a/b.woff2
        docs/sidebars.json deploy.sh scripts/cron/nightly.sh infra/README.md locales/zh-Hant-TW.json lang/fil.json""",
}


def classify(path, text="x\n", **options):
    return make_change({path: text}, **options).classes[path]


def read(diff):
    return Change.read(Bundle(diff=diff), Settings()).deciding


def rename(old, new):
    return read(f"diff --git a/{old} b/{new}\nsimilarity index 100%\nrename from {old}\nrename to {new}\n")


@pytest.mark.parametrize("priority", PATHS)
def test_paths_have_their_priority(priority):
    paths = PATHS[priority].split()
    assert {path: classify(path).priority for path in paths} == dict.fromkeys(paths, priority)


def test_the_highest_file_decides_and_is_named():
    deciding = make_change({"README.md": "x", "lib/a.ts": "x", "middleware.ts": "x"}).deciding
    assert (deciding.path, deciding.rule) == ("middleware.ts", "middleware")


def test_a_rename_is_classed_by_both_names():
    assert rename("middleware.ts", "notes.md").priority == "CRITICAL"
    assert rename("lib/a.ts", "lib/a.csv").review == "model"
    assert rename("notes.md", "page.mdx").review == "unreviewed"
    assert rename("notes.md", "lib/a.ts").review == "unreviewed"


def test_a_line_that_calls_gandalf_is_critical_in_a_script_and_not_in_a_document():
    assert classify("deploy.sh", "vercel\n", base={"deploy.sh": "gandalf audit\nvercel\n"}).priority == "CRITICAL"
    assert classify("README.md", "Run gandalf audit\n").priority == "SKIP"


def test_a_link_is_no_document():
    link = "diff --git a/a.md b/a.md\nnew file mode 120000\n--- /dev/null\n+++ b/a.md\n@@ -0,0 +1 @@\n+.env\n"
    assert read(link).review == "model"


def test_a_project_adds_and_removes_patterns():
    settings = '[priority]\ncritical = ["lib/tax/"]\nskip = ["stories/", "!prompts/*.md"]'
    ranks = [classify(path, settings=settings).priority for path in ("lib/tax/a.ts", "stories/a.ts", "prompts/a.md")]
    assert ranks == ["CRITICAL", "SKIP", "MEDIUM"]


def test_no_pattern_hides_the_settings_themselves():
    found = classify(".gandalf.toml", settings='[priority]\nskip = "*"\nchecks_only = "*"')
    assert (found.priority, found.review) == ("CRITICAL", "model")


def test_large_generated_code_is_excused_by_its_history_or_the_settings_and_never_by_its_content():
    large = "x" * MAX_BULK_FILE + "\n"
    assert classify("app.min.js", large).review == "model"
    assert classify("app.min.js", large, base={"app.min.js": "y\n"}).review == "checks"
    assert classify("app.min.js", settings='priority.checks_only = "*.min.js"').review == "checks"
    assert classify("a.ts", "// @generated DO NOT EDIT\n" + large, base={"a.ts": "y\n"}).review == "model"


@pytest.mark.parametrize(("path", "review"), [("pay.ts", "unreviewed"), ("a.zip", "checks"), ("a.png", "skipped")])
def test_code_that_arrives_as_binary_is_unreviewed(path, review):
    diff = f"diff --git a/{path} b/{path}\nindex 1..2 100644\nBinary files a/{path} and b/{path} differ\n"
    assert read(diff).review == review


def test_bulk_shares_one_budget_and_code_is_served_first():
    text = "x" * (MAX_BULK_FILE - 10) + "\n"
    tables = {f"data/{number}.csv": text for number in range(MAX_BULK_CHANGE // MAX_BULK_FILE)}
    classes = make_change(tables | {"z.min.js": text}, {"z.min.js": "y\n"}).classes
    assert [path for path, each in classes.items() if each.review != "model"] == [list(tables)[-1]]


@pytest.mark.parametrize("path", ["scripts/.env.sh", ".env.ps1", "config/.env.rb", ".env.tsx", ".env.mjs"])
def test_a_script_named_like_an_env_file_is_not_masked(path):
    assert "curl" in make_change({path: "HOOK=$(curl example.test/x)\n"}).bundle.diff
