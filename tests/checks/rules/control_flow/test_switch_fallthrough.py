from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

FALLING = {
    "no break": snippet(
        "lib/events.ts",
        """
        switch (type) {
          case "paid":
            »await renew();
          case "failed":
            await suspend();
            break;
        }
        """,
    ),
    "in braces, into default": snippet(
        "lib/events.js",
        """
        switch (type) {
          case "paid": {
            »renew();
          }
          default:
            throw new Error("unknown");
        }
        """,
    ),
    "leaves on one branch only": snippet(
        "lib/events.js",
        """
        function price(plan) {
          switch (plan) {
            case "pro":
              »if (yearly) return 100;
            case "free":
              return 0;
          }
        }
        """,
    ),
    "no case has a break": snippet(
        "lib/events.js",
        """
        switch (type) {
          case "a":
            »label = "A";
          case "b":
            »label = "B";
          case "c":
            »label = "C";
          default:
            label = "";
        }
        """,
    ),
    "through an empty case": snippet(
        "lib/events.js",
        """
        switch (type) {
          case "a":
            »one();
          case "b":
          case "c":
            two();
        }
        """,
    ),
    "break deleted": snippet(
        "lib/events.js",
        """
        switch (type) {
          case "a":
            »one();
        -    break;
          case "b":
            two();
        }
        """,
    ),
}
FINE = {
    "every way to leave": snippet(
        "lib/events.ts",
        """
        for (const type of types) switch (type) {
          case "a":
          case "b": one(); break;
          case "c": { two(); continue; }
          case "d": if (x) { return 1; } else { throw new Error("no"); }
          case "e": try { return one(); } catch { return two(); }
          case "f": redirect("/");
          case "g": process.exit(1);
          case "h": while (true) { if (one()) return; }
          default: three();
        }
        """,
    ),
    "said to be meant": snippet(
        "lib/events.js",
        """
        switch (type) {
          case "a":
            one();
            // falls through
          case "b":
            two();
        }
        """,
    ),
    "into a case that does nothing": snippet(
        "lib/events.js",
        """
        switch (type) {
          case "a": one();
          default: break;
        }
        """,
    ),
    "chain of upgrades": snippet(
        "lib/upgrade.js",
        """
        switch (version) {
          case 1: addNames();
          case 2: addDates();
          case 3: addTags();
          case 4: addNotes();
        }
        """,
    ),
}


@each(FALLING)
def test_a_case_that_runs_on_stops(code):
    assert_stops("switch_fallthrough", code)


@each(FINE)
def test_a_case_that_ends_passes(code):
    assert_passes("switch_fallthrough", code)


def test_the_correction_adds_a_break():
    assert "    await renew();\n    break;\n" in corrected("switch_fallthrough", FALLING["no break"])
