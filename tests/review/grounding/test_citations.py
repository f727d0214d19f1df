import pytest

from gandalf.report.finding import Finding
from gandalf.review.grounding.citations import cited_code
from tests.support.changes import make_change
from tests.support.model import finding

FINDING = Finding(**finding("other.py", "run(sql)", end_line=1, source="model"))


def cited(path, text, quote=None):
    return cited_code(make_change({path: text + "\n"}), path, quote or text, FINDING)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.ts", "await requireAdmin(req);"),
        ("a.ts", 'requireRole("admin");'),
        ("a.ts", 'if (!user.admin) throw new Error("Only an admin may do this");'),
        ("a.ts", 'const name = z.string().min(1, "A name is required");'),
        ("a.ts", 'export const config = { matcher: ["/admin/:path*"] };'),
        ("a.ts", '"use server";'),
        ("a.tsx", "<RequireAdmin><Page /></RequireAdmin>;"),
        ("a.py", "@login_required\ndef view(): ..."),
        ("a.py", "LIMIT = 20"),
        ("a.py", 'assert user.is_admin, "only an admin may do this"'),
        ("a.py", 'cursor.execute("select id from notes where owner = %s", [user.id])'),
        ("a.sql", "alter table notes enable row level security;"),
        ("a.sql", 'create policy "Users see only their own notes" on notes using (owner = auth.uid());'),
        ("a.rb", "before_action :authenticate_user!"),
        ("a.rb", "raise Forbidden unless user.admin?"),
        ("a.go", "if err != nil {"),
        ("a.json", '"requireAuth": true'),
        ("nginx.conf", "deny all;"),
        ("a.go", "defer mu.Unlock()"),
        ("a.rb", "authenticate_user!"),
        ("a.rb", "protect_from_forgery"),
        ("a.rb", "validates :email, uniqueness: true"),
        ("a.cs", "[Authorize]"),
        ("a.php", "#[IsGranted(Role::ADMIN)]"),
        ("a.sql", "email text unique,"),
        ("a.sql", "on delete cascade"),
        ("a.prisma", "email String @unique"),
        ("template.yaml", "AuthorizationType: AWS_IAM"),
        (".github/workflows/deploy.yml", "environment: production"),
        ("app/docs/test/route.ts", "await requireAdmin(req);"),
    ],
)
def test_a_statement_that_runs_counts(path, code):
    assert cited(path, code) == [(path, 1, code.count("\n") + 1)]


@pytest.mark.parametrize(
    ("path", "text", "quote"),
    [
        ("a.ts", "const rows = db.query(sql);", "db"),
        ("a.ts", "const rows = db.query(sql);", "db.query"),
        ("a.ts", "const rows = db.query(sql);", "const rows"),
        ("a.ts", "const safe = sanitizeInput(name);", "sanitizeInput"),
        ("a.ts", 'import { escape } from "./escape";', None),
        ("a.ts", 'export { escape } from "./escape";', None),
        ("a.js", 'const { escape } = require("./escape");', None),
        ("a.py", "from shop.guard import (\n    check,\n)", None),
        ("a.go", 'import (\n\t"html"\n)', None),
        ("a.java", "import static org.owasp.Encode;", None),
        ("a.ts", 'const note = "input is validated upstream";', "input is validated upstream"),
        ("a.ts", 'const note = "input is validated upstream";', None),
        ("a.ts", 'const note = "validate(input)";', "validate(input)"),
        ("a.ts", "const note = `\nif (safe) validate(input)\n`;", "if (safe) validate(input)"),
        ("a.ts", 'console.log("input is validated upstream");', None),
        ("a.tsx", '<p className="note">Input is checked by validate(input)</p>;', None),
        ("a.tsx", "<p>Input is checked by validate(input)</p>;", "validate(input)"),
        ("a.py", 'NOTE = f"{name} is validated upstream"', None),
        ("a.rb", "note = 'input is validated upstream'", None),
        ("a.rb", "note = <<~TEXT\n  validate(input)\nTEXT", "validate(input)"),
        ("a.sql", "select 'if validated (upstream)';", "if validated (upstream)"),
        ("a.json", '{"note": "input is validated upstream"}', None),
        ("a.yaml", "note: input is validated", None),
        ("a.html", '<p class="note">Input is validated upstream</p>', None),
    ],
)
def test_a_name_an_import_and_the_words_of_a_string_do_not(path, text, quote):
    assert cited(path, text, quote) == []


def test_every_place_where_it_runs_is_given():
    text = "check(order)\n# check(order)\nnote = 'check(order)'\ncheck(\n    order\n)"
    assert cited("a.py", text, "check(order)") == [("a.py", 1, 1), ("a.py", 4, 6)]


def test_a_condition_of_a_query_counts():
    text = "const sql = `\n  select id from notes\n  where owner = $1\n`;"
    assert cited("a.ts", text, "where owner = $1") == [("a.ts", 3, 3)]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.ts", 'console.log("checked", id);'),
        ("a.ts", 'this.logger.info(\n  "checked",\n  format(id),\n);'),
        ("a.py", 'print("checked", id)'),
        ("a.go", 'log.Printf("%s", id)'),
        ("a.java", "System.out.println(id);"),
        ("a.rb", "puts id"),
        ("a.ts", "return rows;"),
        ("a.py", "return self.rows  # all of them"),
    ],
)
def test_logging_and_handing_back_a_name_do_not_count(path, code):
    assert cited(path, code) == []


@pytest.mark.parametrize("code", ["if (!valid(id)) return empty;", "return escape(id);", "const a = Math.log(id);"])
def test_what_only_looks_like_them_counts(code):
    assert cited("a.ts", code)


def test_logging_counts_against_a_finding_about_logging():
    about = FINDING.model_copy(update={"title": "The failure is not logged"})
    assert cited_code(make_change({"a.ts": "console.error(error);\n"}), "a.ts", "console.error(error);", about)


def test_a_log_line_is_left_out_of_a_longer_citation():
    assert cited("a.py", "start(id)\nprint(id)\nstop(id)") == [("a.py", 1, 1), ("a.py", 3, 3)]


@pytest.mark.parametrize(
    ("path", "header", "counts"),
    [
        ("a.ts", "export async function GET(req) {", False),
        ("a.ts", "export async function GET(\n  req: Request,\n  id: string,\n): Promise<Response> {", False),
        ("a.ts", "export const find = async (id) => {", False),
        ("a.py", "def find(self, id: str) -> list[Row]:", False),
        ("a.go", "func (s *Store) Find(id string) error {", False),
        ("a.py", "def find(id: int):", True),
        ("a.py", "def find(id, user=Depends(admin)):", True),
        ("a.py", "@admin_only\ndef find(id):", True),
        ("a.java", "public Row find(long id) {", True),
        ("a.ts", "export const GET = withAdmin(async (req) => {", True),
        ("a.ts", 'app.get("/", requireAdmin, (req) => {', True),
        ("a.ts", "if (trusted) {", True),
    ],
)
def test_the_header_around_a_finding_counts_only_if_it_can_guard(path, header, counts):
    line = header.count("\n") + 2
    inside = FINDING.model_copy(update={"file": path, "line": line, "end_line": line})
    change = make_change({path: f"{header}\n    run(sql)\n" + ("}\n" if header.endswith("{") else "")})
    assert bool(cited_code(change, path, header, inside)) is counts


@pytest.mark.parametrize(
    "path",
    [
        *("tests/auth.ts", "auth.spec.ts", "auth_test.go", "spec/auth_spec.rb", "src/AuthTest.java", "conftest.py"),
        *("__mocks__/auth.ts", "fixtures/auth.ts", "docs/auth.ts", "examples/auth.ts", "auth.ts.bak", "auth.old.ts"),
    ],
)
def test_what_does_not_run_in_production_counts_only_against_its_own_kind(path):
    change = make_change({path: "requireAdmin(req)\n"})
    assert not cited_code(change, path, "requireAdmin(req)", FINDING)
    assert cited_code(change, path, "requireAdmin(req)", FINDING.copy_with(file="tests/other.py"))


@pytest.mark.parametrize(
    ("path", "text"), [("a.ts", "if (false) {\n  check(id);\n}"), ("a.py", "if False:\n    check(id)")]
)
def test_a_branch_that_is_never_taken_does_not_count(path, text):
    assert not cited(path, text, "check(id)")


def test_a_removed_guard_does_not_count():
    change = make_change({"a.py": "start(id)\n"}, {"a.py": "check(id)\nstart(id)\n"})
    assert not cited_code(change, "a.py", "check(id)", FINDING)


def test_a_wildcard_or_an_option_starts_no_comment():
    assert cited("a.yml", "path: /admin/*\nauth: required", "auth: required")
    assert cited("a.sh", "deploy --approval=always", "deploy --approval=always")


def test_a_sentence_counts_as_the_value_of_a_key_that_the_faulty_code_names():
    row = '"send_all": "Send to everyone"'
    change = make_change({"locales/en.json": f"{{\n{row}\n}}\n"})
    assert cited_code(change, "locales/en.json", row, FINDING.copy_with(evidence="t('send_all')"))
    assert not cited_code(change, "locales/en.json", row, FINDING)
