from tests.support.changes import found
from tests.support.snippets import assert_passes, assert_stops, each, snippet

RESET = {"templates/emails/reset.html": "<p>Hello {{ name }}</p>\n<a href='{{ link }}'>Reset</a>\n"}
SENDER = {"app/mail.py": 'def mail(user):\n    send(render_to_string("emails/welcome.html", {"name": user.name}))\n'}

UNSUPPLIED = {
    "Django": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            »send_mail(render_to_string("emails/reset.html", {"name": user.name}))
        """,
        RESET,
    ),
    "Flask": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            »mail.send(render_template("emails/reset.html", name=user.name, url=user.link))
        """,
        RESET,
    ),
    "context in a variable": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            context = {"name": user.name}
            »send_mail(render_email_template(template_name="reset.html", context=context))
        """,
        RESET,
    ),
    "key renamed": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            html = render_email_template(
                template_name="reset.html",
                context={
                    "name": user.name,
        -            "link": user.link,
        +            »"url": user.link,
                },
            )
        """,
        RESET,
    ),
    "template gains a variable": snippet(
        "templates/emails/welcome.html",
        """
        <p>Hello {{ name }}</p>
        +»<p>Your plan: {{ plan }}</p>
        """,
        SENDER,
    ),
    "template's only variable renamed": snippet(
        "templates/emails/welcome.html",
        """
        -<p>Hello {{ name }}</p>
        +»<p>Hello {{ username }}</p>
        """,
        SENDER,
    ),
    "MJML source of the template": snippet(
        "app/email-templates/src/welcome.mjml",
        """
        <mj-text>Hello {{ name }}</mj-text>
        +»<mj-text>{{ plan }}</mj-text>
        """,
        {"app/mail.py": 'def mail(user):\n    send(render("welcome.html", {"name": user.name}))\n'},
    ),
    "named without its extension": snippet(
        "src/mail.service.ts",
        """
        export function reset(user) {
          »return mailer.sendMail({ to: user.email, template: "./reset", context: { name: user.name } });
        }
        """,
        {"src/mail/templates/reset.hbs": "{{name}} {{link}}\n"},
    ),
    "inline Handlebars": snippet(
        "lib/mail.js",
        """
        function sendMail(user) {
          »return send(Handlebars.compile("<p>{{name}}, {{link}}</p>")({ name: user.name }));
        }
        """,
    ),
    "Brevo": snippet(
        "lib/mail.ts",
        """
        export function welcome(user) {
          return brevo.sendTransacEmail({
            »htmlContent: "<p>{{params.name}} {{params.plan}}</p>",
            params: { name: user.name },
          });
        }
        """,
    ),
    "replaced one by one": snippet(
        "lib/mail.js",
        """
        function resetEmail(user) {
          »return read("templates/emails/reset.html").replace("{{ name }}", user.name);
        }
        """,
        RESET,
    ),
}
SUPPLIED = {
    "all given": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            send_mail(render_to_string("emails/reset.html", {"name": user.name, "link": user.link}))
        """,
        RESET,
    ),
    "spread": snippet(
        "app/mail.py",
        """
        def send_reset(user, extra):
            send_mail(render_to_string("emails/reset.html", {"name": user.name, **extra}))
        """,
        RESET,
    ),
    "added afterwards": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            context = {"name": user.name}
            context["link"] = user.link
            send_mail(render_to_string("emails/reset.html", context))
        """,
        RESET,
    ),
    "made by a function": snippet(
        "app/mail.py",
        """
        def send_reset(user):
            context = defaults()
            context["name"] = user.name
            send_mail(render_to_string("emails/reset.html", context))
        """,
        RESET,
    ),
    "tested, looped over or with a default": snippet(
        "templates/emails/welcome.html",
        """
        <p>Hello {{ name }}</p>
        +{% if plan %}{{ plan }}{% endif %} {% for item in items %}{{ item }}{% endfor %} {{ city|default:"" }}
        """,
        SENDER,
    ),
    "filled in by the provider": snippet(
        "lib/mail.ts",
        """
        export const welcome = (name) => brevo.sendTransacEmail({
          htmlContent: "<p>{{params.name}} {{contact.CITY}} <a href='{{unsubscribe}}'>Leave</a></p>",
          params: { name },
        });
        """,
    ),
}


@each(UNSUPPLIED)
def test_a_variable_that_is_never_supplied_stops(code):
    assert_stops("email_variable_missing", code)


@each(SUPPLIED)
def test_a_variable_that_may_be_supplied_passes(code):
    assert_passes("email_variable_missing", code)


def test_the_finding_names_the_other_file():
    code = UNSUPPLIED["template gains a variable"]
    [finding] = found("email_variable_missing", code.head, code.base)
    assert finding.impacted == ["app/mail.py"]
