import json

import pytest

from gandalf.change.modules import group_by_module
from gandalf.settings import parse_settings

PACKAGE = {
    "scripts": {"typecheck": "tsc", "test": "vitest run"},
    "dependencies": {"next": "16", "react": "19", "@supabase/ssr": "1", "stripe": "20"},
}
SHOP = {
    "package.json": json.dumps(PACKAGE),
    "pnpm-lock.yaml": "",
    "app/[locale]/(shop)/billing/page.tsx": "",
    "app/api/billing/route.ts": "",
    "lib/auth/session.ts": "",
    "lib/auth/README.md": "",
    "lib/money.ts": "",
    "specs/03-billing.md": "",
    "docs/billing.md": "",
    "site/content/docs/users/help/auth.md": "",
    "tests/billing.test.ts": "",
    "node_modules/vue/package.json": json.dumps({"dependencies": {"vue": "3"}}),
}


def written(folder):
    return parse_settings((folder / ".gandalf.toml").read_text("utf-8"))


def test_it_writes_the_stack_its_modules_their_specs_and_the_tests(gandalf, repo):
    repo.commit(SHOP)
    result = gandalf("init")
    settings = written(repo.path)
    assert result.code == 0
    assert "billing (specs/03-billing.md)" in result.out
    assert (settings.project, settings.general_rules) == (
        "shop",
        ["Stack: TypeScript, Next.js, React, Supabase, Stripe."],
    )
    assert settings.fix.commands == ["pnpm typecheck", "pnpm test"]
    assert {name: (module.spec, module.docs) for name, module in settings.modules.items()} == {
        "auth": ("lib/auth/README.md", []),
        "billing": ("specs/03-billing.md", ["docs/billing.md"]),
    }


def test_a_modules_patterns_match_its_folders_whatever_their_names(gandalf, repo):
    paths = ["app/[locale]/(shop)/billing/page.tsx", 'app/fête "d\'été"/page.tsx', "app/a*b/page.tsx"]
    repo.write(dict.fromkeys(paths, ""))
    gandalf("init")
    settings = written(repo.path)
    renamed = {f"declared {name}": module for name, module in settings.modules.items()}
    groups = group_by_module([*paths, "app/axb/page.tsx"], settings.model_copy(update={"modules": renamed}))
    assert sorted(groups) == ["axb", "declared a*b", "declared billing", 'declared fête "d\'été"']


def test_a_python_project_is_recognised(gandalf, repo):
    repo.write({"requirements.txt": "Django==6\r\nflask-cors\r\npytest\r\n", "orders/views.py": ""})
    found = gandalf("init", "--format", "json").json
    assert (found["stack"], found["commands"], found["written"]) == (["Python", "Django"], ["pytest -q"], True)


@pytest.mark.parametrize(
    ("manifest", "stack"),
    [("\ufeff" + json.dumps({"dependencies": {"next": "1"}}), ["Next.js"]), ("{", []), ("[1]", [])],
)
def test_a_manifest_is_read_as_people_save_it(gandalf, repo, manifest, stack):
    repo.write({"package.json": manifest})
    assert gandalf("init", "--format", "json").json["stack"] == stack


def test_in_a_monorepo_a_folder_becomes_a_project(gandalf, repo):
    repo.commit({"apps/web/package.json": "{}", "apps/api/pyproject.toml": "", "apps/api/a.py": ""})
    assert "run `gandalf init` in each instead: apps/api, apps/web" in gandalf("init").out
    repo.write({".gandalf.toml": None})
    gandalf("init", cwd=repo.path / "apps/web")
    base = repo.commit({})
    repo.commit({"apps/web/a.ts": "export const a = 1\n", "apps/api/a.py": "a = 1\n"})
    report = gandalf("audit", "--base", base, "--checks-only", "--format", "json", cwd=repo.path / "apps/web").json
    assert (report["project"], [file["path"] for file in report["files"]]) == ("shop-web", ["apps/web/a.ts"])


def test_what_is_commented_out_is_the_defaults(gandalf, repo):
    text = gandalf("init", "--dry-run").out
    switched_on = "\n".join(row.removeprefix("# ") if " = " in row else row for row in text.splitlines())
    assert parse_settings(switched_on).model_dump(exclude={"fix"}) == parse_settings(text).model_dump(exclude={"fix"})
    assert not (repo.path / ".gandalf.toml").exists()


def test_it_offers_to_list_the_variables_of_a_host_that_it_knows(gandalf, repo):
    assert "variables" not in gandalf("init", "--dry-run").out
    repo.write({"vercel.json": "{}", "supabase/functions/pay/index.ts": ""})
    assert "turn on [variables]" in gandalf("init").out and not written(repo.path).listings
    text = (repo.path / ".gandalf.toml").read_text("utf-8")
    switched_on = parse_settings(text.replace("# [variables]\n# ", "[variables]\n"))
    assert [each.command for each in switched_on.listings] == ["vercel env ls production", "supabase secrets list"]


def test_existing_settings_are_replaced_only_on_request(gandalf, repo):
    repo.write({".gandalf.toml": 'project = "mine"'})
    assert (gandalf("init").code, written(repo.path).project) == (2, "mine")
    assert (gandalf("init", "--force").code, written(repo.path).project) == (0, "shop")


def test_it_needs_a_repository(gandalf, tmp_path):
    result = gandalf("init", cwd=tmp_path)
    assert result.code == 2
    assert "git init" in result.err
