import pytest

from tests.review.samples import by_model
from tests.support.model import finding, findings, refutes

FAULT = "run(request.query.command);"
OLD = {
    "src/ops.ts": f"const router = Router();\nrouter.get('/', (request) => {{\n  {FAULT}\n}});\n",
    "src/ui/raw.tsx": f"export function Raw(request) {{\n  {FAULT}\n}}\n",
    "src/jobs.ts": f"export class Runner {{\n  start(request) {{\n    {FAULT}\n  }}\n}}\n",
    "app/api/admin/[id]/route.ts": f"export function GET(request) {{\n  {FAULT}\n}}\n",
    "ops/views.py": f"def execute(request):\n    {FAULT}\n",
    "plugins/shell.py": f"def execute(request):\n    {FAULT}\n",
}
ADMIN = "app/api/admin/[id]/route.ts"
MOUNT = 'import tools from "./ops";\n'


def audited(model, faulty, path, before, after, **proposal):
    model.default = findings(finding(faulty, FAULT, **proposal))
    return model.audit({path: after}, {faulty: OLD[faulty], path: before})


@pytest.mark.parametrize(
    ("faulty", "path", "before", "after", "line"),
    [
        ("src/ops.ts", "src/a.ts", "\n", MOUNT + 'app.use("/x", tools);\n', 2),
        ("src/ops.ts", "src/a.ts", MOUNT + "app.use(auth, tools);\n", MOUNT + "app.use(tools);\n", 2),
        ("src/ops.ts", "src/a.ts", "\n", 'import "./ops";\n', 1),
        ("src/ui/raw.tsx", "src/a.tsx", "\n", 'import { Raw } from "@/kit";\nconst a = <Raw h={q} />;\n', 2),
        ("src/jobs.ts", "src/a.ts", "\n", "new Runner().start(request);\n", 1),
        ("ops/views.py", "urls.py", "urls = [\n]\n", 'urls = [\n    path("x/", include("ops.urls")),\n]\n', 2),
        (ADMIN, "middleware.ts", 'const m = [\n"/api/admin/:path*",\n"/a",\n];\n', 'const m = [\n"/a",\n];\n', 2),
        ("plugins/shell.py", "a.yaml", "plugins:\n  - mail\n", "plugins:\n  - mail\n  - shell\n", 3),
    ],
)
def test_a_defect_stands_at_the_changed_line_that_names_its_code(model, faulty, path, before, after, line):
    report = audited(model, faulty, path, before, after)
    assert [(each.file, each.line, each.impacted) for each in by_model(report)] == [(path, line, [faulty])]


@pytest.mark.parametrize("proposal", [{"impacted": ["src/a.ts"]}, {"explanation": "a.ts now loads every router."}])
def test_it_stands_in_a_changed_file_that_the_finding_names(model, proposal):
    report = audited(model, "src/ops.ts", "src/a.ts", "\n", "// All of them.\nloadAll(app);\n", **proposal)
    assert [(each.file, each.line) for each in by_model(report)] == [("src/a.ts", 2)]


@pytest.mark.parametrize(
    ("faulty", "before", "after"),
    [
        ("src/ops.ts", "\n", '// see "./ops"\nshow("Ask the ops team");\n'),
        ("src/ops.ts", "\n", "const ops = count(list);\nshow(ops);\n"),
        ("src/ops.ts", 'import { a } from "./ops";\n', 'import { a, b } from "./ops";\n'),
        ("src/ui/raw.tsx", "\n", 'import { Button } from "./ui/button";\nread("src");\n'),
        (ADMIN, "\n", 'fetch("/api/orders");\n'),
        (ADMIN, "\n", "export function GET(request) {}\n"),
    ],
)
def test_a_likeness_of_names_is_no_tie(model, faulty, before, after):
    report = audited(model, faulty, "src/a.ts", before, after, explanation="As data.ts shows.")
    assert (by_model(report), len(report.dropped)) == ([], 1)


def test_the_second_pass_judges_it(model):
    model.second_pass = refutes("src/a.ts", "app.use(requireAdmin);")
    guarded = MOUNT + "app.use(requireAdmin);\n"
    report = audited(model, "src/ops.ts", "src/a.ts", guarded, guarded + "app.use(tools);\n")
    assert report.dropped[0].reason.startswith("refuted by src/a.ts:2")
