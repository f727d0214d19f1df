from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet, stopping

STRICT = 'checks.silenced_type_error = "warning"'
ONE_LINE = {
    "line comment": snippet(
        "lib/total.ts",
        """
        »// @ts-ignore
        const total: number = order.total;
        """,
    ),
    "in JSX": snippet(
        "app/page.tsx",
        """
        const page = <main>
          »{/* @ts-ignore */}
          <Header />
        </main>;
        """,
    ),
    "left for later": snippet(
        "lib/total.ts",
        """
        »// @ts-ignore TODO: mend this some day
        add(order);
        """,
    ),
    "quotes the error": snippet(
        "lib/total.ts",
        """
        »// @ts-ignore Property 'total' does not exist on type 'Order'
        add(order.total);
        """,
    ),
    "a second one": snippet(
        "lib/total.ts",
        """
        // @ts-ignore
        add(order);
        +»// @ts-ignore
        +add(refund);
        """,
    ),
}
SILENCED = {
    "whole file": snippet("lib/total.ts", "»// @ts-nocheck"),
    "build": snippet("next.config.js", "»module.exports = { typescript: { ignoreBuildErrors: true } };"),
}
FINE = {
    "expected": snippet(
        "lib/total.ts",
        """
        // @ts-expect-error
        add(order);
        """,
    ),
    "explained": snippet(
        "lib/total.ts",
        """
        // @ts-ignore the option is newer than the library's types
        format({ trailingZeroDisplay });
        """,
    ),
    "module without types": snippet(
        "lib/total.ts",
        """
        // @ts-ignore
        import sum from "untyped";
        """,
    ),
    "in a string or in prose": snippet(
        "lib/rules.ts",
        """
        // We never use @ts-ignore here.
        const banned = "// @ts-ignore";
        """,
    ),
    "silenced line edited": snippet(
        "lib/total.ts",
        """
        // @ts-ignore
        -add(order);
        +add(order, tax);
        """,
    ),
    "generated file": snippet("src/routeTree.gen.ts", "// @ts-nocheck"),
}
SUSPECT = {
    "with a reason": snippet(
        "lib/total.ts",
        """
        »// @ts-ignore the option is newer than the library's types
        format({ trailingZeroDisplay });
        """,
    ),
    "Python": snippet(
        "app/total.py",
        """
        »add(order)  # type: ignore
        add(refund)  # type: ignore[arg-type]
        """,
    ),
}


@each(SILENCED)
def test_switching_off_the_types_of_a_file_or_a_build_stops(code):
    assert_stops("silenced_type_error", code)


@each(ONE_LINE)
def test_one_silenced_line_stops_only_where_the_settings_give_a_severity(code):
    assert_suspects("silenced_type_error", code)
    assert [each.line for each in stopping("silenced_type_error", code.head, code.base, settings=STRICT)] == code.lines


@each(FINE)
def test_an_error_that_is_expected_or_explained_passes(code):
    assert_passes("silenced_type_error", code)
    assert stopping("silenced_type_error", code.head, code.base, settings=STRICT) == []


@each(SUSPECT)
def test_a_judgement_call_is_only_info(code):
    assert_suspects("silenced_type_error", code)
