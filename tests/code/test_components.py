"""The scripts of Vue's and Svelte's components are read as TypeScript."""

import pytest

from gandalf.code.project import File
from tests.support.changes import found, run_checks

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
    ],
)
def test_what_is_no_script_is_not_read(other):
    assert calls(f"{other}\n<script>\nb()\n</script>\n") == [("b", 3)]


@pytest.mark.parametrize("path", ["src/App.vue", "src/App.svelte"])
def test_a_check_reports_a_script_at_its_own_line_with_a_correction_that_fits(path):
    text = f'{MARKUP}<script lang="ts">\nasync {FAULT}</script>\n'
    [finding] = found("async_callback", {path: text})
    assert (finding.line, finding.evidence) == (6, FAULT.split("\n")[1].strip())
    [edit] = finding.edits
    assert found("async_callback", {path: text.replace(edit.search, edit.replace)}) == []


def test_a_component_that_imports_a_removed_export_stops_the_change():
    page = '<script setup>\nimport { total } from "./cart";\ntotal();\n</script>\n'
    base = {"src/cart.ts": "export function total() {}\nexport const a = 1;\n", "src/Cart.vue": page}
    [finding] = found("missing_export", {"src/cart.ts": "export const a = 1;\n"}, base)
    assert finding.impacted == ["src/Cart.vue"]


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
    assert file.unread
