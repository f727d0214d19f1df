"""The scripts of Vue's and Svelte's components are read as TypeScript."""

import time

import pytest

from gandalf.code.imports.cascade import cascade
from gandalf.code.project import File, Project
from tests.support.changes import found, make_change, run_checks
from tests.support.model import finding, findings

FAULT = "function save(rows: Row[]) {\n  rows.forEach(async (row) => { await api.put(row); });\n}\n"
MARKUP = '<template>\n  <p @click="save(rows)">Déjà {{ vu }} < 3</p>\n</template>\n'


def calls(text, path="App.vue"):
    return [(call.name, call.line) for call in File(path, text).root.find("call")]


@pytest.mark.parametrize(
    "opening",
    [
        "<script>",
        '<script setup lang="ts">',
        "<script lang='ts' context=module>",
        '<script lang="ts" generic="T extends Map<string, A>">',
        '<script type="module">',
    ],
)
def test_a_script_keeps_its_lines(opening):
    assert calls(f"{MARKUP}{opening}\nload();\n</script>\n<style>a {{ b: c(d) }}</style>\n") == [("load", 5)]


def test_both_scripts_of_a_component_are_read():
    assert calls("<script module>\na()\n</script>\n<p>b()</p>\n<script>\nc()\n</script>") == [("a", 2), ("c", 6)]


@pytest.mark.parametrize(
    "other",
    [
        "<!-- <script>a()</script> -->",
        '<script type="application/ld+json">a()</script>',
        '<script lang="coffee">a()</script>',
        '<script src="./a.ts" /><p>a()</p>',
        "<script-tag>a()</script-tag>",
        '<input placeholder="<b><script>">',
        '<input placeholder="<!--">',
        "<p>{{ 'Paste the <script> tag' }}</p>",
        "{@html `<b></b><script>${a()}</script>`}",
        "{@html '<script>' + a() + '</' + 'script>'}",
        "<docs>```<p /><script>a()</script>```</docs>",
    ],
)
def test_what_is_no_script_is_not_read(other):
    assert calls(f"{other}\n<script>\nb()\n</script>\n") == [("b", 3)]


@pytest.mark.parametrize("path", ["src/App.vue", "src/App.svelte"])
def test_a_check_reports_a_script_at_its_own_line_with_a_correction_that_fits(path):
    text = f'{MARKUP}<script lang="ts">\nasync {FAULT}</script>\n'
    [reported] = found("async_callback", {path: text})
    assert (reported.line, reported.evidence) == (6, FAULT.split("\n")[1].strip())
    [edit] = reported.edits
    assert found("async_callback", {path: text.replace(edit.search, edit.replace)}) == []


def test_a_component_that_imports_a_removed_export_stops_the_change():
    page = '<script setup>\nimport { total } from "./cart";\ntotal();\n</script>\n'
    base = {"src/cart.ts": "export function total() {}\nexport const a = 1;\n", "src/Cart.vue": page}
    [reported] = found("missing_export", {"src/cart.ts": "export const a = 1;\n"}, base)
    assert reported.impacted == ["src/Cart.vue"]


def test_a_component_exports_itself():
    base = {"src/Cart.vue": "<script setup>\nconst a = 1;\n</script>\n"}
    assert run_checks({"src/main.ts": 'import Cart from "./Cart.vue";\nmount(Cart, {});\n'}, base).findings == []


BEFORE = f"{MARKUP}<script>\nconst a = 1;\n</script>\n"


@pytest.mark.parametrize(
    ("after", "unread"),
    [
        (BEFORE.replace("a = 1", "a = 2"), False),
        (BEFORE.replace("{{ vu }}", '<b v-html="vu" />'), True),
        (BEFORE.replace(MARKUP.split("\n")[1] + "\n", ""), True),
    ],
)
def test_a_component_counts_as_unread_when_its_markup_changes(after, unread):
    [file] = run_checks({"src/App.vue": after}, {"src/App.vue": BEFORE}).files
    assert (file.unread, "the markup (line 2)" in file.reason) == (unread, unread)


def test_a_bare_diff_that_hides_the_script_tag_is_unread():
    before = "<script>\n" + "a();\n" * 20 + "b();\n</script>\n"
    [file] = run_checks({"App.vue": before.replace("b()", "c()")}, {"App.vue": before}, bare=True).files
    assert file.unread and "lines that may be markup" in file.reason


def component(code, markup="", attributes=' lang="ts"'):
    return f"<script{attributes}>\n{code}\n</script>\n{markup}\n"


def stops(head, base=None):
    reported = run_checks(head, base).findings
    return [(each.source.removeprefix("check:"), each.line) for each in reported if each.severity != "info"]


@pytest.mark.parametrize(
    "text",
    [
        component("const row = () => <li>{a()}</li>;", attributes=' setup lang="tsx"'),
        component("export default { render() { return <p>{a()}</p> } }", attributes=""),
        component("const same = <T>(value: T) => <T>a();"),
        component("export let user;\n$: name = user.name;\n$: if (name) { a() }\n$: ({ id } = $page.params);"),
        component("let { b = $bindable(), ...rest }: Props = $props();\nconst c = $derived.by(() => a());"),
        component("const { b = 1 } = defineProps<{ b?: number }>()\ndefineEmits<{ (e: 'c'): void }>()\nawait a()"),
        '<Code lang="ts" />\n' + component("const row = <li>{a()}</li>;", attributes=' lang="tsx"'),
        "<script module>const b = 1</script><script>a()</script>",
        "\ufeff" + component("a();").replace("\n", "\r\n"),
    ],
)
def test_the_frameworks_idioms_parse(text):
    assert (File("App.vue", text).error_line, "a" in dict(calls(text))) == (0, True)


def test_a_correction_fits_a_component_with_a_byte_order_mark_and_windows_line_ends():
    text = "\ufeff" + component(f"async {FAULT}").replace("\n", "\r\n")
    [reported] = found("async_callback", {"App.vue": text})
    [edit] = reported.edits
    assert (reported.line, found("async_callback", {"App.vue": text.replace(edit.search, edit.replace)})) == (3, [])


@pytest.mark.parametrize(
    "unit",
    [
        *("<script ", "\n<script '\"", "\n<script>\n</script ", "<!--", "{", "{`", "``` ", ">  ", " ", " lang "),
        *('="', "='", "=\"='", '="a'),
    ],
)
def test_a_megabyte_of_hostile_markup_is_read_in_linear_time(unit):
    data, start = (unit * (1_000_000 // len(unit))).encode(), time.process_time()
    assert len(File("App.vue", data.decode()).language.code_in(data)) == len(data)
    assert time.process_time() - start < 3


SESSION = "const { data } = await supabase.auth.getSession();\nshow(data.session.user);"
KEY = "createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY)"


@pytest.mark.parametrize(
    "code",
    [
        FAULT,
        SESSION,
        f"async function action() {{ {SESSION} }}",
        "async function save() { await api.put(); }\nasync function submit() { save(); }",
        "async function leave() { if (browser) supabase.auth.signOut(); }",
        "const user = useState('user', () => null);\nconst { data } = useFetch('/api/me');\nuser.value = data.value;",
        'import { env } from "$env/dynamic/public";\nimport Card from "$lib/Card.svelte";\nuse(env.PUBLIC_URL);',
        "export let env;\nshow(env.ADMIN_PASSWORD);\nconst { SMTP_PASSWORD } = env;",
        f"if (import.meta.server) {{ {KEY} }}",
        f"export default {{ async asyncData() {{ if (process.client) return;\n return {KEY} }} }}",
        f"onServerPrefetch(async () => {{ await {KEY} }})",
    ],
)
def test_a_component_is_judged_as_client_code_whatever_its_folder(code):
    assert stops({"src/components/server/Panel.vue": component(code)}) == []


def test_a_redirect_in_a_component_is_no_access_check():
    guard = "if (!user) { return redirect('/login'); }\n"
    before = component(f"function open() {{\n{guard}show();\n}}")
    assert stops({"src/Panel.vue": before.replace(guard, "")}, {"src/Panel.vue": before}) == []


def test_a_service_key_in_a_component_stops_the_change():
    assert stops({"src/Panel.svelte": component(f"const admin = {KEY};")}) == [("service_key_in_browser", 2)]
    aliased = component("const env = import.meta.env;\nuse(env.STRIPE_SECRET_KEY);")
    assert stops({"src/Panel.vue": aliased}) == [("service_key_in_browser", 3)]
    user = component('import { admin } from "./admin";\nadmin.auth.admin.listUsers().then(show);')
    base = {"src/admin.ts": f"export const admin = {KEY};\n"}
    assert stops({"src/Panel.vue": user}, base) == [("service_key_in_browser", 3)]


def test_a_server_component_is_judged_as_server_code():
    text = component(f"const admin = {KEY};\n{SESSION}")
    assert stops({"components/Panel.server.vue": text}) == [("server_get_session", 3)]


@pytest.mark.parametrize(
    ("markup", "expected"), [("{#await user then it}{/await}", []), ("{user}", [("missing_await", 3)])]
)
def test_a_promise_that_the_markup_awaits_is_kept_on_purpose(markup, expected):
    code = "async function load() {}\nlet user = load();\n$: idle = !user;"
    assert stops({"src/Panel.svelte": component(code, markup)}) == expected


@pytest.mark.parametrize("options", ["export default {%s}", "export default defineComponent({%s})"])
def test_this_has_the_methods_of_the_options_api(options):
    tested = options % "methods: { async isFree() {},\nbook() { if (this.isFree()) go(); } }"
    assert stops({"Panel.vue": component(tested)}) == [("missing_await", 3)]
    needless = component(options % "methods: { validate() {},\nasync book() { await this.validate(); } }")
    assert stops({"Panel.vue": needless.replace("await ", "")}, {"Panel.vue": needless}) == []


CART = {
    "src/cart.ts": "export function total(rows: Row[]) {\n  return 1;\n}\n",
    "src/Cart.svelte": component('import { total } from "./cart";', "<p>{total(rows)}</p>"),
    "src/Page.svelte": component('import Cart from "./Cart.svelte";', "<Cart />"),
}


def test_a_use_in_the_markup_is_a_caller():
    [changed] = cascade(Project(make_change({"src/cart.ts": CART["src/cart.ts"].replace("1", "2")}, CART)))
    assert changed.callers == ["src/Cart.svelte:4"]


def test_a_deleted_component_that_is_still_imported_stops_the_change():
    [reported] = found("missing_module", {"src/Cart.svelte": None}, CART)
    assert (reported.file, reported.line, reported.severity) == ("src/Page.svelte", 2, "error")


def test_a_prop_is_not_taken_for_the_new_home_of_an_export():
    head = {"src/cart.ts": "export const a = 1;\n", "src/Sum.svelte": component("export let total;")}
    [reported] = found("missing_export", head, CART)
    assert reported.edits == []


def test_the_review_sees_the_changed_function_and_may_report_the_script_and_the_markup(model):
    markup = "<br />\n" * 5 + "<p>{@html note}</p>\n" + "<br />\n" * 10 + "<p>{price}</p>"
    before = component("function pay(cents: number) {\n  charge(cents);\n}", markup)
    after = before.replace("charge(cents)", "charge(-cents)").replace("{price}", "{cost}")
    proposed = finding("Pay.svelte", "charge(-cents);"), finding("Pay.svelte", "<p>{@html note}</p>", title="Raw HTML")
    model.script(findings(*proposed))
    report = model.audit({"Pay.svelte": after}, {"Pay.svelte": before})
    assert "function pay(cents: number)" in model.requests[0].opening
    assert sorted(each.line for each in report.findings) == [3, 11]


@pytest.mark.parametrize(
    "markup",
    [
        '<p>{{ "total=" + n }}</p>',
        "<p>{{ 'total=' + n }}</p>",
        """<a :href='"/u?id=" + id'>y</a>""",
        """<a :href="'/u?id=' + id">y</a>""",
        """<a title="x" :b='c="d'>y</a>""",
        "<p title='<!--'>a</p>",
        '<p title="<!--">a</p>',
        '<p>it="s</p>',
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n  "], ids=["flush", "indented"])
def test_quotes_in_markup_do_not_hide_the_script_below(markup, gap):
    script = """<script setup lang="ts">\nload("a", 'b');\n</script>\n"""
    assert calls(f"<template>{markup}</template>{gap}{script}") == [("load", 3)]
