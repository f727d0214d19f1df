import pytest

from gandalf.audit import audit
from gandalf.change.unified_diff.reader import read_diff
from gandalf.code.frameworks.variables.requirements import gather_variable_context, new_requirements
from gandalf.code.project import Project
from gandalf.errors import InputError
from gandalf.settings import Settings, load_settings, parse_settings
from tests.support.changes import found, make_change, make_diff, make_run, unset_in_production
from tests.support.projects import MemoryTree

SETTINGS = '[variables]\nproduction = "list-them"\n'
TS, PY, EDGE = "lib/pay.ts", "shop/settings.py", "supabase/functions/pay/index.ts"
PYDANTIC = "class Settings(BaseSettings):\n    "
ENVIRON = "import environ\nenv = environ.Env()\n"
REQUIRE = """export function need(name, fallback?) {
  const value = process.env[name] ?? fallback;
  if (!value) throw new Error(name);
  return value;
}
"""
LENIENT = """def get(key, default=None):
    if key not in os.environ:
        return default
    return int(os.environ[key])
"""
MISSING = "const names = ['PAY_KEY'];\nconst gone = names.filter((k) => !process.env[k]);\n"

REQUIRED = [
    (TS, MISSING + "if (gone.length > 0) { throw new Error(gone.join()); }"),
    (TS, "const all = ['PAY_KEY'] as const;\nall.forEach((k) => { if (!process.env[k]) throw new Error(k); });"),
    (TS, "if (['PAY_KEY'].some((k) => process.env[k] === undefined)) process.exit(1);"),
    (PY, 'gone = [k for k in ("PAY_KEY",) if not os.getenv(k)]\nif gone:\n    raise RuntimeError(gone)'),
    (
        PY,
        'ALL = ["PAY_KEY"]\nfor k in ALL:\n    if k not in os.environ:\n        gone.append(k)\nif gone:\n    exit(1)',
    ),
    (TS, "try { url = new URL(process.env.PAY_KEY!); } catch (error) { throw new Error('unset'); }"),
    (TS, "function POST() { try { pay(process.env.PAY_KEY!); } catch { return json({}, { status: 500 }); } }"),
    (TS, "try { url = new URL(process.env.PAY_KEY); } finally { done(); }"),
    (PY, 'try:\n    TRIES = int(os.environ["PAY_KEY"])\nexcept ValueError:\n    TRIES = 3'),
    (TS, "export const pay = new Pay(process.env.PAY_KEY!);"),
    (TS, 'export const key = process.env["PAY_KEY"] as string;'),
    (TS, "export const hosts = process.env.PAY_KEY.split(',');"),
    (TS, "export const url = new URL(process.env.PAY_KEY);"),
    (TS, "if (!process.env.PAY_KEY) throw new Error('unset');"),
    (TS, "const { PAY_KEY } = process.env;\nif (PAY_KEY === undefined) { log('unset'); process.exit(1); }"),
    (TS, "function key() { const k = process.env.PAY_KEY?.trim() ?? ''; if (!id || !k) throw new E(); return k; }"),
    (TS, "if (typeof process.env.PAY_KEY !== 'string') throw new Error();"),
    (TS, "if (process.env.NODE_ENV === 'production' && !process.env.PAY_KEY) throw new Error();"),
    (TS, "if (!process.env.PAY_KEY) { if (isProduction) throw new Error(); warn(); }"),
    (TS, "const key = process.env.PAY_KEY ?? throwError('unset');"),
    (TS, "function key() { const k = process.env.PAY_KEY; if (k) return k; throw new Error(); }"),
    (TS, "function must(v) { if (v === undefined) throw new Error(); return v; }\nmust(process.env.PAY_KEY);"),
    (TS, "invariant(process.env.PAY_KEY, 'unset');"),
    (TS, "for (const name of ['PAY_KEY']) { if (!process.env[name]) throw new Error(name); }"),
    (TS, "export const env = z.object({ PAY_KEY: z.string().min(1) }).parse(process.env);"),
    (TS, "createEnv({ server: { PAY_KEY: z.string() }, runtimeEnv: { PAY_KEY: process.env.PAY_KEY } });"),
    (TS, "cleanEnv(process.env, { PAY_KEY: str({ devDefault: 'x' }) });"),
    (TS, "Config.forRoot({ validationSchema: Joi.object({ PAY_KEY: Joi.string().required() }) });"),
    (TS, "class Pay { key = this.config.getOrThrow<string>('PAY_KEY'); }"),
    (TS, REQUIRE + "const key = need('PAY_KEY');"),
    (TS, "import { requireEnv } from '@shop/config';\nrequireEnv('PAY_KEY');"),
    (EDGE, 'const key = Deno.env.get("PAY_KEY")!, url = Deno.env.get("SUPABASE_URL")!;'),
    ("src/routes/+page.server.ts", "import { PAY_KEY } from '$env/static/private';"),
    ("lib/ai/tools/pay.ts", "const key = process.env.PAY_KEY!;"),
    ("prisma/schema.prisma", 'datasource db {\n  url = env("PAY_KEY")\n  shadowDatabaseUrl = env("SHADOW_URL")\n}'),
    (PY, 'KEY = os.environ["PAY_KEY"]'),
    (PY, 'LIMIT = int(os.getenv("PAY_KEY"))'),
    (PY, 'KEY = os.environ.get("PAY_KEY")\nif KEY is None:\n    raise RuntimeError'),
    (PY, 'if "PAY_KEY" not in os.environ:\n    sys.exit(1)'),
    (PY, 'assert os.getenv("PAY_KEY")'),
    (PY, ENVIRON + 'KEY = env.int("PAY_KEY")'),
    (PY, 'from decouple import config\nKEY = config("PAY_KEY", cast=int)'),
    (PY, PYDANTIC + "pay_key: SecretStr\n    debug: bool = False"),
    (PY, PYDANTIC + 'model_config = SettingsConfigDict(env_prefix="pay_")\n    key: str = Field(..., min_length=1)'),
    (PY, PYDANTIC + 'secret: str = Field(validation_alias="PAY_KEY")'),
]
UNSURE = [
    (TS, MISSING + "if (gone.length === names.length) throw new Error();"),
    (TS, MISSING + "if (usesPay && gone.length) throw new Error();"),
    (TS, "try { const url = new URL(process.env.PAY_KEY!); host = url.host; } catch { host = null; }"),
    (TS, "try { pay(process.env.PAY_KEY!); } catch (error) { console.error(error); }"),
    (TS, "try { if (!process.env.PAY_KEY) throw new Error(); } catch { isOn = false; }"),
    (TS, "export const pay = new Pay(process.env.PAY_KEY);"),
    (TS, "if (process.env.PAY_ON === '1') start(process.env.PAY_KEY!);"),
    (TS, "function pay() { if (!config.enabled) return; start(process.env.PAY_KEY!); }"),
    (TS, "export const all = [{ enabled: isOn('pay'), make: () => start(process.env.PAY_KEY!) }];"),
    (TS, "if (provider === 'pay' && !process.env.PAY_KEY) throw new Error();"),
    (TS, "function POST() { if (!process.env.PAY_KEY) return new Response('', { status: 500 }); }"),
    (TS, "z.object({ PAY_KEY: z.preprocess(clean, z.string()) }).parse(process.env);"),
    (PY, 'if USE_PAY:\n    KEY = os.environ["PAY_KEY"]'),
    (PY, PYDANTIC + "pay_key: Optional[str]"),
]
NOT_REQUIRED = [
    (TS, MISSING + "if (gone.length) warn(gone);\nif (other) throw new Error();"),
    (TS, "const set = ['PAY_KEY'].filter((k) => process.env[k]);\nif (set.length) throw new Error();"),
    (TS, "try { url = new URL(process.env.PAY_KEY!); } catch { url = null; }"),
    (TS, "const raw = process.env.PAY_KEY;\ntry { keys = JSON.parse(raw); } catch { keys = []; }"),
    (TS, REQUIRE + "try { key = need('PAY_KEY'); } catch { key = ''; }"),
    (PY, 'try:\n    TRIES = int(os.getenv("PAY_KEY"))\nexcept TypeError:\n    TRIES = 3'),
    (TS, "const key = process.env.PAY_KEY ?? 'test';"),
    (TS, "const key = process.env.PAY_KEY! || '';"),
    (TS, "const { PAY_KEY = 'test' } = process.env;\nif (!PAY_KEY) throw new Error();"),
    (TS, "const key = process.env.PAY_KEY || process.env.OLD_KEY;\nif (!key) throw new Error();"),
    (TS, "export const pay = process.env.PAY_KEY ? new Pay(process.env.PAY_KEY!) : null;"),
    (TS, "function pay() { if (!process.env.PAY_KEY) return; start(process.env.PAY_KEY!); }"),
    (TS, "export const isOn = Boolean(process.env.PAY_KEY), isLive = process.env.PAY_MODE === 'live';"),
    (TS, "const mode = process.env.PAY_MODE?.trim().toLowerCase();\nif (mode === 'live') start();"),
    (TS, "if (process.env.PAY_OFF) throw new Error('off');"),
    (TS, "process.env.PAY_KEY = 'test'; // process.env.OTHER_KEY!"),
    (TS, "const url = process.env.VERCEL_URL!, port = process.env.PORT!, mode = import.meta.env.MODE!;"),
    (TS, "z.object({ PAY_KEY: z.string().optional(), PAY_TRIES: z.coerce.number().default(3) }).parse(process.env);"),
    (TS, "createEnv({ server: { PAY_KEY: z.string().optional() }, runtimeEnv: { PAY_KEY: process.env.PAY_KEY! } });"),
    (TS, "cleanEnv(process.env, { PAY_KEY: str({ default: '' }) });"),
    (TS, "export const Rates = z.object({ EUR: z.number(), USD: z.number() });"),
    (TS, REQUIRE + "const key = need('PAY_KEY', 'test');"),
    (TS, "export default { fetch: (request, env) => env.PAY_DB.prepare('select 1') };"),
    (PY, 'KEY = os.getenv("PAY_KEY")\nTRIES = int(os.environ.get("PAY_TRIES", 3))'),
    (PY, 'try:\n    KEY = os.environ["PAY_KEY"]\nexcept KeyError:\n    KEY = None'),
    (PY, 'if "PAY_KEY" in os.environ:\n    KEY = os.environ["PAY_KEY"]'),
    (PY, 'if key := os.getenv("PAY_KEY"):\n    start(key)'),
    (PY, LENIENT + 'TRIES = get("PAY_TRIES")'),
    (PY, 'import environ\nenv = environ.Env(PAY_ON=(bool, False))\nenv("PAY_ON")\nenv("PAY_KEY", default="")'),
    (PY, PYDANTIC + 'a_key: str = ""\n    b_key: str = Field(default_factory=make)\n    c_key: ClassVar[str]'),
    *((path, "const key = process.env.PAY_KEY!;") for path in ("scripts/seed.ts", "lib/pay.test.ts", ".github/a.js")),
    ("drizzle.config.ts", "export default { url: process.env.PAY_KEY! };"),
    ("shop/management/commands/sync.py", 'KEY = os.environ["PAY_KEY"]'),
]
ASSUMES = {TS: "export const pay = () => new Pay(process.env.PAY_KEY!);\n"}


def required_in_bundle(head, base):
    """Whether each new requirement is certain, from no more of the project than is gathered for it."""
    gathered = gather_variable_context(read_diff(make_diff(head)), MemoryTree(base | head), Settings())
    change = make_change(head, {path: base[path] for path in gathered if path in base})
    return [each.certain for each in new_requirements(Project(change))]


def reported(head, base=None, settings=SETTINGS):
    findings = unset_in_production(head, base, settings)
    return [(each.title.split()[0], each.severity) for each in findings if each.source == "check:missing_variable"]


@pytest.mark.parametrize(("path", "code"), REQUIRED)
def test_a_variable_that_code_cannot_do_without_stops_once(path, code):
    assert reported({path: code}) == [("PAY_KEY", "error")]
    assert reported({path: "\n" + code}, {path: code}) == []


@pytest.mark.parametrize(("path", "code"), UNSURE)
def test_one_that_it_may_do_without_is_info(path, code):
    assert reported({path: code}) == [("PAY_KEY", "info")]


@pytest.mark.parametrize(("path", "code"), NOT_REQUIRED)
def test_one_that_it_does_without_is_not_reported(path, code):
    assert reported({path: code}) == []


def test_taking_a_default_away_makes_it_new():
    assert (
        reported(ASSUMES, {TS: "export const pay = () => new Pay(process.env.PAY_KEY ?? 'test');\n"})[0][1] == "error"
    )


@pytest.mark.parametrize(
    ("others", "certain"),
    [
        ({}, [True]),
        ({"lib/refund.ts": "refund(process.env.PAY_KEY!);\n"}, []),
        ({"scripts/refund.ts": "refund(process.env.PAY_KEY!);\n"}, [True]),
        ({"lib/flags.ts": "export const canPay = !!process.env.PAY_KEY;\n"}, [False]),
        ({"fly.toml": '[env]\n  PAY_KEY = "eu"\n'}, []),
        ({"Dockerfile": "ENV PAY_KEY=eu\n"}, [False]),
        ({"compose.yaml": "PAY_KEY: ${PAY_KEY}\n", ".env.example": "PAY_KEY=x\n"}, [True]),
    ],
)
def test_the_bundle_holds_what_else_bears_on_it(others, certain):
    assert required_in_bundle(ASSUMES, others) == certain


def test_the_projects_own_function_is_followed_to_its_file():
    code = {TS: "import { need } from './config';\nneed('PAY_KEY');\n"}
    assert required_in_bundle(code, {"lib/config.ts": REQUIRE}) == [True]


@pytest.mark.parametrize("call", ["shape.parse(process.env)", "v.parse(shape, process.env)"])
def test_a_schema_counts_where_another_file_applies_it(call):
    schema = {
        "lib/shape.ts": "export const shape = z.object({ PAY_KEY: z.string(), PAY_ON: z.string().optional() });\n"
    }
    applies = {"lib/start.ts": f"import {{ shape }} from './shape';\nexport const all = {call};\n"}
    assert required_in_bundle(schema, applies) == required_in_bundle(applies, schema) == [True]
    assert required_in_bundle(schema | applies, {}) == [True]
    assert required_in_bundle(schema, {}) == []
    assert reported({path: "\n" + text for path, text in applies.items()}, schema | applies) == []


@pytest.mark.parametrize(
    ("starter", "certain"),
    [
        ({"package.json": '{"scripts": {"start": "node ./bin/www"}}'}, [True]),
        ({"Procfile": "web: node bin/www.js\n"}, [True]),
        ({"Dockerfile": 'CMD ["node", "bin/www.js"]\n'}, [True]),
        ({"package.json": '{"scripts": {"start": "node app", "seed": "node bin/www.js"}}'}, []),
    ],
)
def test_a_script_counts_if_it_starts_the_app(starter, certain):
    assert required_in_bundle({"bin/www.js": "new URL(process.env.PAY_KEY);\n"}, starter) == certain


def test_a_supabase_function_has_variables_of_its_own():
    edge = {EDGE: 'const key = Deno.env.get("PAY_KEY")!;\n'}
    assert reported(edge, None, '[variables]\nproduction = "npx vercel@latest env ls"') == []
    both = '[variables]\nproduction = ["vercel env ls", "supabase secrets list"]'
    assert reported(edge, ASSUMES, both) == [("PAY_KEY", "error")]


def test_a_tracked_listing_is_not_gathered():
    head = MemoryTree(ASSUMES | {".env.production": "PAY_KEY=plain\n", "fly.toml": ""})
    settings = parse_settings('variables.production.file = ".env.production"')
    assert set(gather_variable_context(read_diff(make_diff(ASSUMES)), head, settings)) == {TS, "fly.toml"}


@pytest.mark.parametrize("listing", ['""', '"a | b"', """'a "b'""", '{ command = "a", file = "b" }', "3"])
def test_a_listing_that_cannot_work_is_refused(listing):
    with pytest.raises(InputError, match=r"variables\.production"):
        parse_settings(f"variables.production = {listing}")


@pytest.mark.parametrize(
    "listing",
    [
        '["vercel", "env", "ls", "production"]',
        '["./ship", "--list names"]',
        '"vercel"',
        '["vercel --prod"]',
        '"npx -y vercel@latest production"',
        '{ command = ["env", "CI=1", "node_modules/.bin/vc"] }',
    ],
)
def test_a_slip_that_could_deploy_leaves_nothing_to_run(listing):
    settings, (problem,) = load_settings(f"variables.production = {listing}")
    assert settings.listings == [] and "variables.production" in str(problem)


@pytest.mark.parametrize("listing", ['{ command = ["vercel", "env", "ls"] }', '["./names"]', '"sh names.sh vercel"'])
def test_a_command_that_can_be_read_one_way_is_one_listing(listing):
    assert len(parse_settings(f"variables.production = {listing}").listings) == 1


def test_with_no_setting_it_says_nothing():
    assert found("missing_variable", ASSUMES) == []


def test_a_deploy_with_no_listing_cannot_pass_on_the_assessment_of_an_audit():
    run = make_run()

    def report(purpose):
        return audit(make_change(ASSUMES, settings=SETTINGS, checks_only=True, bare=True, purpose=purpose), run)

    told = report("audit")
    assert told.passed and [each.title for each in told.findings] == ["PAY_KEY is newly required"]
    assert report("deploy").verdict == "INCOMPLETE"
