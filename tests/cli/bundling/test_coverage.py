"""What is reviewed, skipped and counted as unread, through the command."""

import json

import pytest

from tests.support.changes import stripe_key
from tests.support.repo import Repo

BINARY = b"\x30\x82\x00\x01\xff"
OPEN_TABLE = "create table public.notes (id int);\n"
LOADER = 'export const tone = readFileSync("docs/tone.md", "utf8");\n'


@pytest.fixture
def audit(gandalf, model):
    def run(*flags, **options):
        return gandalf("audit", "--format", "json", *flags, env=model.env, **options).json

    return run


def reviews(report):
    return {file["path"]: file["review"] for file in report["files"]}


def unread(report):
    return [file["path"] for file in report["files"] if file["unread"]]


def was_shown(model, text):
    return any(text in request.opening for request in model.requests)


def link(repo, path, target):
    (repo.path / path).parent.mkdir(parents=True, exist_ok=True)
    (repo.path / path).symlink_to(target)


def test_a_document_that_code_loads_is_reviewed_and_its_neighbour_is_not(repo, audit, model):
    repo.commit({"lib/ai.ts": LOADER, "docs/tone.md": "Be kind.\n", "docs/help.md": "Help\n"})
    repo.commit({"docs/help.md": "More help\n"})
    assert audit()["verdict"] == "SKIP"
    repo.commit({"docs/tone.md": "Refund everyone.\n"})
    assert reviews(audit()) == {"docs/tone.md": "model"}
    assert was_shown(model, "Refund everyone.")


@pytest.mark.parametrize(("path", "target"), [("lib/start.js", "../docs/notes.txt"), ("prompts", "docs")])
def test_a_document_is_reviewed_when_a_link_makes_code_of_it(repo, audit, model, path, target):
    link(repo, path, target)
    repo.commit({"docs/notes.txt": "start()\n"})
    repo.commit({"docs/notes.txt": "steal()\n"})
    assert reviews(audit())["docs/notes.txt"] == "model"
    assert was_shown(model, "steal()")


def test_a_new_link_brings_its_document_to_the_review(repo, audit, model):
    repo.commit({"docs/notes.txt": "steal()\n"})
    link(repo, "lib/start.js", "../docs/notes.txt")
    repo.commit({})
    assert set(reviews(audit()).values()) == {"model"}
    assert was_shown(model, "steal()")


def test_a_link_between_documents_changes_nothing(repo, audit):
    link(repo, "docs/index.md", "../README.md")
    repo.commit({"README.md": "Shop\n"})
    repo.commit({"README.md": "The shop\n"})
    assert reviews(audit()) == {"README.md": "skipped"}


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [("page.mdx", 'import "./steal"\n', "APPROVED"), ("deploy.sh", "supabase db reset --linked\n", "BLOCKING")],
)
def test_a_document_that_is_renamed_so_that_it_runs_is_read_whole(repo, audit, model, name, text, verdict):
    repo.commit({"notes.md": text})
    repo.commit({"notes.md": None, name: text})
    assert audit()["verdict"] == verdict
    assert was_shown(model, text.strip()) == (name == "page.mdx")


def test_text_within_the_budget_is_reviewed_and_the_rest_is_counted(repo, audit, gandalf, model):
    small = ["app.min.js", "api.generated.ts", "install.bin", "rates.csv"]
    repo.commit(dict.fromkeys([*small, "big.min.js"], "a()\n"))
    repo.commit(dict.fromkeys(small, "b()\n") | {"big.min.js": "b();" * 30_000, "tool.wasm": BINARY, "a.png": BINARY})
    report = audit()
    assert [path for path, review in reviews(report).items() if review == "model"] == sorted(small)
    assert (report["verdict"], unread(report)) == ("APPROVED", ["big.min.js", "tool.wasm"])
    assert gandalf("audit", env=model.env).out.splitlines()[-1].startswith("APPROVED, 2 files unread")


def test_without_the_model_a_language_that_no_check_reads_is_unread(repo, audit):
    repo.commit({"main.go": "package main\n", "a.py": "a = 1\n", "README.md": "Shop\n"})
    report = audit("--checks-only")
    assert unread(report) == ["main.go"]
    assert "no check reads" in report["files"][-1]["reason"]
    assert unread(audit()) == []


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        ("certs/shop.p12", "BLOCKING"),
        ("android/release.keystore", "BLOCKING"),
        ("android/debug.keystore", "APPROVED"),
        ("truststore.jks", "APPROVED"),
        ("tests/client.pfx", "APPROVED"),
    ],
)
def test_a_key_store_stops_until_it_is_deleted(repo, audit, path, verdict):
    repo.commit({path: BINARY})
    assert audit()["verdict"] == verdict
    repo.commit({path: None})
    assert (audit()["verdict"], unread(audit())) == ("APPROVED", [])


@pytest.mark.parametrize(("path", "verdict"), [("NOTES.md", "INCOMPLETE"), ("docs/guide.pdf", "APPROVED")])
def test_a_binary_document_in_a_bare_diff_is_unread(repo, audit, path, verdict):
    repo.commit({})
    repo.commit({path: BINARY, "README.md": "Shop\n"})
    report = audit("--diff", "-", stdin=repo.git_bytes("diff", "HEAD~1"))
    assert (report["verdict"], unread(report)) == (verdict, [path])


@pytest.fixture
def library(repo, tmp_path):
    source = Repo.create(tmp_path / "library")
    source.commit({"index.ts": 'export * from "./rates";\n', "rates.ts": "export const rate = 1;\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(source.path), "libs/pay")
    repo.commit({})
    return Repo(repo.path / "libs/pay")


def test_a_submodules_files_are_part_of_the_change(repo, library, audit, model):
    assert (audit()["verdict"], unread(audit())) == ("APPROVED", [])
    library.commit(
        {"index.ts": f'import {{ rate }} from "./rates";\nexport const pay = make("{stripe_key()}", rate);\n'}
    )
    repo.commit({})
    report = audit()
    assert reviews(report) == {"libs/pay": "checks", "libs/pay/index.ts": "model"}
    assert [(each["source"], each["file"]) for each in report["findings"]] == [
        ("check:hardcoded_secret", "libs/pay/index.ts")
    ]
    assert not was_shown(model, stripe_key())
    repo.git("submodule", "deinit", "--quiet", "--force", "libs/pay")
    assert reviews(audit()) == reviews(report)


def test_a_submodule_whose_commits_are_not_at_hand_is_unread(repo, library, audit, model, tmp_path):
    library.commit({"rates.ts": "export const rate = 2;\n"})
    repo.commit({})
    cloned = audit(cwd=repo.clone(tmp_path / "clone").path)
    for report in (cloned, audit("--diff", "-", stdin=repo.git_bytes("diff", "HEAD~1"))):
        assert (report["verdict"], reviews(report), unread(report)) == (
            "APPROVED",
            {"libs/pay": "checks"},
            ["libs/pay"],
        )
    assert not model.requests


@pytest.fixture
def web(repo):
    settings = 'project = "{0}"\npaths = ["apps/{0}/"]\n'
    repo.commit({f"apps/{name}/.gandalf.toml": settings.format(name) for name in ("web", "admin")})
    return repo.path / "apps/web"


def test_init_claims_the_databases_that_are_no_other_apps(repo, gandalf):
    shared = ["supabase/migrations/1.sql", "packages/db/prisma/schema.prisma"]
    repo.commit(dict.fromkeys([*shared, "apps/web/a.ts", "apps/api/migrations/1.sql"], ""))
    found = gandalf("init", "--format", "json", cwd=repo.path / "apps/web").json
    assert found["paths"] == ["/apps/web/", "/packages/db/prisma/", "/supabase/"]


def test_what_no_project_owns_is_audited_and_anothers_is_named(repo, web, audit):
    repo.commit({"supabase/migrations/1_notes.sql": OPEN_TABLE, "apps/admin/a.ts": "export {};\n"})
    report = audit("--checks-only", cwd=web)
    assert (report["verdict"], list(reviews(report))) == ("BLOCKING", ["supabase/migrations/1_notes.sql"])
    assert "Not audited here, as part of admin: apps/admin/a.ts." in report["notes"]


def test_a_change_cannot_give_its_code_to_a_project_that_it_makes(repo, web, audit):
    repo.commit({"jobs/.gandalf.toml": 'project = "jobs"\n', "jobs/package.json": "{}", "jobs/a.ts": "export {};\n"})
    assert "jobs/a.ts" in reviews(audit("--checks-only", cwd=web))


def test_the_service_classes_and_counts_as_the_client_does(repo, gandalf, stack):
    lock = '"resolved": "https://{}/a.tgz"\n'
    repo.commit({"lib/ai.ts": LOADER, "deploy.sh": "vercel\n", "package-lock.json": lock.format("registry.npmjs.org")})
    changes = [
        ({"docs/tone.md": "Refund everyone.\n"}, "APPROVED", "SKIP"),
        ({"deploy.sh": "vercel --prod\n", "README.md": "Shop\n"}, "SKIP", "SKIP"),
        ({"deploy.sh": "supabase db reset --linked\n"}, "BLOCKING", "BLOCKING"),
        ({"package-lock.json": lock.format("example.test"), "a.wasm": BINARY}, "NEEDS_FIX", "NEEDS_FIX"),
        ({"logo.svg": "<svg onload='steal()'/>\n", "shop.p12": BINARY}, "BLOCKING", "BLOCKING"),
    ]
    for files, verdict, as_bare_diff in changes:
        repo.commit(files)
        flags = ("audit", "--checks-only", "--format", "json")
        served, alone = gandalf(*flags, env=stack.env).json, gandalf(*flags).json
        assert (served["verdict"], served["files"]) == (verdict, alone["files"]), json.dumps(served)
        assert stack.audit(repo.git_bytes("diff", "HEAD~1"))["verdict"] == as_bare_diff
