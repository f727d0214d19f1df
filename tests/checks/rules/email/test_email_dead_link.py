from tests.support.snippets import assert_passes, assert_stops, each, snippet

DEAD = {
    "React Email button": snippet(
        "emails/welcome.tsx",
        """
        import { Button } from "@react-email/components";
        »export default () => <Button style={button}>Sign up</Button>;
        """,
    ),
    "empty target": snippet(
        "emails/welcome.tsx",
        """
        import { Link } from "@react-email/components";
        »export default () => <Link href="">Open</Link>;
        """,
    ),
    "relative target": snippet(
        "emails/welcome.tsx",
        """
        import { Link } from "@react-email/components";
        »export default ({ id }) => <Link href={`/orders/${id}`}>Open</Link>;
        """,
    ),
    "component with plain tags": snippet(
        "components/email-template.tsx", '»export const EmailTemplate = () => <div><a href="#">Confirm</a></div>;'
    ),
    "HTML template": snippet(
        "templates/emails/reset.html",
        """
        <p>Hello</p>
        »<a class="button">Reset your password</a>
        """,
    ),
    "styled with a variable": snippet(
        "templates/emails/reset.html", '»<a style="color: {{ colour }}; width: 100%">Reset your password</a>'
    ),
    "MJML": snippet("templates/reset.mjml", '»<mj-button href="#">Reset</mj-button>'),
    "Supabase template": snippet("supabase/templates/invite.html", '»<a href="">Accept the invitation</a>'),
    "string given as html": snippet(
        "lib/invite.ts",
        """
        await resend.emails.send({
          html: `<p>Hello ${name}</p>
            »<a href="/invite/${token}">Accept</a>`,
        });
        """,
    ),
    "Python": snippet(
        "app/mail.py",
        """
        def send_reset_email(token):
            »return send(f'<a href="/reset/{token}">Reset</a>')
        """,
    ),
}
FINE = {
    "targets": snippet(
        "emails/welcome.tsx",
        """
        import { Button, Link } from "@react-email/components";
        export const A = ({ url }) => <Button href={url}>Open</Button>;
        export const B = (props) => <Button {...props} />;
        export const C = () => <Link href={`${base}/orders`}><Button>Open</Button></Link>;
        """,
    ),
    "template": snippet(
        "templates/emails/reset.html",
        """
        <a href="{{ link }}">Reset</a> <a href="mailto:help@example.com">Help</a> <a name="top"></a>
        <!-- <a>old</a> -->
        """,
    ),
    "form that asks for an email address": snippet(
        "components/email-form.tsx",
        """
        export const EmailForm = () => <form><Button type="submit">Save</Button><Link href="/help">Help</Link></form>;
        """,
    ),
    "page about email": snippet(
        "templates/account/email_confirm.html",
        """
        {% extends "base.html" %}
        <a href="/account">Back</a>
        """,
    ),
    "mail client's page": snippet("app/mail/inbox.tsx", 'export const Inbox = () => <a href="/mail/sent">Sent</a>;'),
}


@each(DEAD)
def test_a_link_that_leads_nowhere_stops(code):
    assert_stops("email_dead_link", code)


@each(FINE)
def test_a_link_with_a_target_passes(code):
    assert_passes("email_dead_link", code)
