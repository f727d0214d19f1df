from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

LITERAL = {
    "quotes for backticks": snippet(
        "lib/mail.ts", '»export const welcome = (name) => sendEmail({ subject: "Welcome, ${name}" });'
    ),
    "no f": snippet(
        "app/mail.py",
        """
        def welcome(name):
            »send_mail(subject="Welcome, {name}")
        """,
    ),
    "no f, in a variable": snippet(
        "app/mail.py",
        """
        def welcome(name):
            »subject = "Welcome, {name}"
            send_mail(subject, "Hello")
        """,
    ),
}
FILLED = {
    "interpolated": snippet(
        "lib/mail.ts", "export const welcome = (name) => sendEmail({ subject: `Welcome, ${name}` });"
    ),
    "formatted": snippet(
        "app/mail.py",
        """
        def welcome(name):
            subject = "Welcome, {name}"
            send_mail(subject=subject.format(name=name), body="Hello, {name}".format(name=name), html="{{name}}")
        """,
    ),
}


@each(LITERAL)
def test_a_placeholder_in_a_plain_string_stops(code):
    assert_stops("email_placeholder_unfilled", code)


@each(FILLED)
def test_a_placeholder_that_is_filled_passes(code):
    assert_passes("email_placeholder_unfilled", code)


def test_the_correction_makes_the_string_interpolate():
    assert "`Welcome, ${name}`" in corrected("email_placeholder_unfilled", LITERAL["quotes for backticks"])
    assert 'f"Welcome, {name}"' in corrected("email_placeholder_unfilled", LITERAL["no f"])
