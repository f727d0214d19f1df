from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

SILENCED = {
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
    "whole file": snippet("lib/total.ts", "»// @ts-nocheck"),
    "a second one": snippet(
        "lib/total.ts",
        """
        // @ts-ignore
        add(order);
        +»// @ts-ignore
        +add(refund);
        """,
    ),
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
def test_a_silenced_error_stops(code):
    assert_stops("silenced_type_error", code)


@each(FINE)
def test_an_error_that_is_expected_or_explained_passes(code):
    assert_passes("silenced_type_error", code)


@each(SUSPECT)
def test_a_judgement_call_is_only_info(code):
    assert_suspects("silenced_type_error", code)
