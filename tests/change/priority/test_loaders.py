import pytest

from gandalf.change.priority.loaders import find_loaders


@pytest.mark.parametrize(
    ("document", "loader", "code"),
    [
        ("docs/tone.md", "lib/ai.ts", 'readFileSync("docs/tone.md")'),
        ("lib/tone.md", "lib/ai.ts", 'import tone from "./tone.md?raw"'),
        ("lib/roles/tone.md", "lib/ai.py", '(Path(__file__).parent / "roles" / "tone.md").read_text()'),
        ("lib/roles/tone.md", "lib/ai.py", 'ROLES = Path(__file__).parent / "roles"\n(ROLES / name).read_text()'),
        ("lib/roles/tone.md", "lib/ai.py", 'for each in Path(__file__).parent.glob("**/*.md"):'),
        ("roles/fr/tone.md", "lib/ai.ts", "await readFile(`roles/${language}/${name}.md`)"),
        ("roles/fr/tone.md", "lib/ai.ts", 'readFile(join(process.cwd(), "roles", language, `${name}.md`))'),
        ("bot/roles/tone.md", "bot/main.go", "//go:embed roles/*.md"),
        ("bot/tone.md", "bot/src/main.rs", 'const TONE: &str = include_str!("../tone.md");'),
        ("docs/tone.md", "bot.yaml", "system_prompt: docs/tone.md"),
        ("bot/tone.md", "bot/ai.ts", "readFileSync(`${__dirname}/${name}.md`)"),
        ("tone.md", "ai.ts", "readFileSync(join(__dirname, `${name}.md`))"),
        ("bot/tone.md", "bot/ai.py", '(Path(__file__).parent / f"{name}.md").read_text()'),
        ("bot/tone.md", "bot/ai.py", 'HERE = os.path.dirname(__file__)\nopen(join(HERE, f"{name}.md"))'),
        ("roles/tone.md", "lib/ai.ts", 'readFileSync(path.join(\n  process.cwd(),\n  "roles",\n  `${name}.md`,\n))'),
        ("my docs/House Rules.md", "ai.py", 'open("my docs/House Rules.md")'),
        ("docs/tone.md", "config.yaml", "llm:\n  file: docs/tone.md"),
        ("docs/deps.txt", "Dockerfile", "RUN pip install -r docs/deps.txt"),
        ("docs/deps.txt", "requirements.txt", "-r docs/deps.txt"),
        ("docs/steps.txt", "deploy.sh", "bash docs/steps.txt"),
        ("docs/rules.md", "CLAUDE.md", "Follow @docs/rules.md."),
        ("README.md", "lib/ai.ts", 'const prompt = readFileSync("README.md", "utf8")'),
    ],
)
def test_a_document_that_code_loads_is_found(document, loader, code):
    assert find_loaders([document], {loader: code}) == {document: loader}


@pytest.mark.parametrize(
    ("document", "loader", "code"),
    [
        ("docs/tone.md", "lib/ai.ts", '// See "docs/tone.md"'),
        ("docs/tone.md", "lib/ai.ts", 'throw new Error("See docs/tone.md")'),
        ("docs/tone.md", "lib/ai.ts", 'open("https://example.test/docs/tone.md")'),
        ("docs/tone.md", "app/page.tsx", '<a href="/docs/tone.md">'),
        ("docs/tone.md", "lib/ai.ts", 'readFileSync("roles/tone.md")'),
        ("docs/tone.md", "api/main.py", 'app = FastAPI(docs_url="/docs")\nopen(name)'),
        ("docs/tone.md", "tests/test_docs.py", 'open("docs/tone.md")'),
        ("docs/tone.md", "mkdocs.yml", "nav:\n  - Tone: docs/tone.md"),
        ("docs/tone.md", "_toc.yml", "- file: docs/tone.md"),
        ("docs/tone.md", "site.yml", "navigation:\n  - page: Tone\n    path: docs/tone.md"),
        ("docs/tone.md", "ai.ts", "readFileSync(join(__dirname, `${name}.md`))"),
        ("bot/tone.md", "bot/ai.ts", 'readFileSync(join(__dirname, "roles", `${name}.md`))'),
        ("docs/deps.txt", "deploy.sh", "cp -r docs site"),
        ("docs/tone.md", "lib/logo.ts", 'readFileSync(join(root, "docs", "logo.png"))'),
        ("docs/tone.md", "lib/ai.py", '"""Design: ``docs/tone.md``."""'),
        ("blog/post.mdx", "contentlayer.config.ts", "filePathPattern: `blog/**/*.mdx`,"),
        ("README.md", "setup.py", 'long_description=open("README.md").read()'),
        ("README.md", "pyproject.toml", 'readme = "README.md"'),
        ("CHANGELOG.md", "scripts/release.py", 'open("CHANGELOG.md")'),
        ("apps/web/docs/tone.md", "apps/bot/ai.ts", 'readdirSync("docs")'),
    ],
)
def test_naming_a_document_is_not_loading_it(document, loader, code):
    assert find_loaders([document], {loader: code}) == {}
