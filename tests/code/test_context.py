import json

import pytest

from gandalf import context
from tests.support.migrations import FIRST, NEW, NOTES, migrating
from tests.support.projects import Commit

MAIL = 'import { db } from "@/db";\nexport function send(a: A) { return 1; }\n'
SHOP = {
    "tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@/*": ["./*"]}}}),
    "db/index.ts": 'export * from "./client";\nexport * from "./unused";\n',
    "db/client.ts": "export const db = 1;\n",
    "db/unused.ts": "export const unused = 1;\n",
    "lib/mail.ts": MAIL,
    "lib/index.ts": 'export * from "./mail";\nexport const other = 1;\n',
    "direct.ts": 'import { send } from "@/lib/mail";\n',
    "indirect.ts": 'import { send } from "./lib";\n',
    "bystander.ts": 'import { other } from "./lib";\n',
    "namesake.ts": 'import { send } from "mail";\n',
}


def gathered(commit):
    return set(commit.change().bundle.files)


def test_a_bundle_holds_the_change_its_imports_its_importers_and_what_resolves_them():
    left_out = {"db/unused.ts", "bystander.ts", "namesake.ts"}
    assert gathered(Commit(SHOP, {"lib/mail.ts": MAIL.replace("1", "2")})) == SHOP.keys() - left_out


def test_the_importers_of_a_deleted_file_come_along():
    assert gathered(Commit(SHOP, {"lib/mail.ts": None})) >= {"direct.ts", "indirect.ts", "lib/index.ts"}


def test_python_importers_come_along():
    base = {
        "shop/mail.py": "A = 1\n",
        "a.py": "from shop import mail\n",
        "b.py": "import shop.mail\n",
        "c.py": "mail = 1\n",
    }
    assert gathered(Commit(base, {"shop/mail.py": "A = 2\n"})) == {"shop/mail.py", "a.py", "b.py"}


def test_earlier_migrations_come_along_when_sql_changes_and_only_then():
    commit = migrating("select 1;", after=NOTES, files={"other/migrations/1.sql": NOTES})
    assert gathered(commit) == {FIRST, NEW}
    assert gathered(Commit(commit.base, {"a.ts": "export {};\n"})) == {"a.ts"}


def test_another_language_is_sent_whole_and_a_lock_file_is_not():
    assert gathered(Commit({}, {"main.go": "package main\n", "package-lock.json": "{}\n"})) == {"main.go"}


@pytest.mark.parametrize("name", ["reset.html", "./reset"])
@pytest.mark.parametrize("changed", ["send.ts", "views/reset.mjml"])
def test_an_email_template_and_its_sender_come_together(name, changed):
    base = {"send.ts": f'mail({{ template: "{name}" }});\n', "views/reset.mjml": "<mjml>\n", "views/other.mjml": "\n"}
    assert gathered(Commit(base, {changed: base[changed] + "\n"})) == {"send.ts", "views/reset.mjml"}


def test_the_list_of_variables_comes_along_when_code_reads_one():
    assert ".env.example" in gathered(Commit({".env.example": "PORT=\n"}, {"a.ts": "process.env.PORT;\n"}))


def test_a_new_handler_brings_its_siblings_and_its_middleware_and_an_edited_one_only_the_latter():
    route = "export async function POST() {\n  await save();\n}\n"
    app = {"middleware.ts": "export default guard;\n", "app/api/a/route.ts": route, "app/api/b/route.ts": route}
    assert gathered(Commit(app, {"app/api/c/route.ts": route})) > app.keys()
    edited = {"app/api/a/route.ts": route.replace("save", "store")}
    assert gathered(Commit(app, edited)) == {"middleware.ts", *edited}


def test_without_room_callers_that_may_break_stay_and_the_report_is_told(monkeypatch):
    monkeypatch.setattr(context, "MAX_BACKGROUND", 0)
    monkeypatch.setattr(context, "BACKGROUND_PER_CHANGED_BYTE", 0)
    bundle = Commit(SHOP, {"lib/mail.ts": MAIL.replace("a: A", "a: A, b: B")}).change().bundle
    assert {"lib/mail.ts", "direct.ts", "indirect.ts"} <= bundle.files.keys()
    assert "db/client.ts" not in bundle.files
    assert "no room for" in bundle.notes[0]


def test_a_real_repository_gives_the_same_bundle(repo, gandalf):
    commit = Commit(SHOP, {"lib/mail.ts": MAIL.replace("a: A", "a: A, b: B")})
    base = repo.commit(commit.base)
    repo.commit(commit.writes)
    assert gandalf("bundle", "--base", base).json["files"].keys() == gathered(commit)
