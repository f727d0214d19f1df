"""The back office's forms over HTTP: two admins at once, and a French project's refusals."""

import html
import re

import pytest

from gandalf.errors import ConflictError
from gandalf.service.auth.actor import Actor, Role
from gandalf.service.project_settings import override_settings, read_revisions
from tests.support.access import Tab, issue

REFUSED = "Grace ✓ (admin) changed “{}” since you opened this page"


def text(reply):
    return html.unescape(reply.data.decode())


def hidden(reply, *fields):
    """What a page would send back unseen, for a form of which only `fields` are filled in."""
    found = re.findall(r'type="hidden" name="((version|shown):(.+?))" value="(.*?)"', text(reply))
    return {name: value for name, kind, path, value in found if kind == "version" or path in fields}


@pytest.fixture
def ada(office):
    return Tab(office.stack, office.stack.admin_token, "Ada")


def test_no_control_of_a_stale_form_undoes_another_admin_s_change(office, ada):
    grace, form = issue(office.stack, role="admin")["token"], f"ai-config?project={office.project}"

    def change(**settings):
        return office.send("PATCH", "/settings", {"project": office.project, "settings": settings}, token=grace)

    office.override(concurrency=2, max_tokens=9000)
    drawn, switch = ada.get(form), ada.get(f"settings?project={office.project}")
    theirs = change(guards={"extra": ["Cents"]}, concurrency=3, max_tokens=None, fail_on="error", enabled=False)

    for name, control in [("concurrency", "reset"), ("fail_on", "pin"), ("max_tokens", "pin")]:
        assert REFUSED.format(name) in text(ada.post(form, **hidden(drawn), **{control: name}))
    for control in ({"enabled": "on"}, {"reset": "enabled"}):
        refused = ada.post(f"settings?project={office.project}", **hidden(switch), **control)
        assert REFUSED.format("enabled") in text(refused)
    sibling = {"guards.helpers": "toast"}
    assert REFUSED.format("guards") in text(ada.post(form, **hidden(drawn, *sibling), **sibling))
    assert office.get("/settings") == theirs

    pinned = ada.post(form, **hidden(drawn, *sibling), **sibling, pin="effort")
    told = ada.post(form, **hidden(pinned, *sibling), **sibling)
    assert REFUSED.format("guards") in text(told)
    assert ada.post(form, **hidden(told, *sibling), **sibling).status == 303
    (guards,) = (each["value"] for each in office.get("/settings")["settings"] if each["name"] == "guards")
    assert (guards["extra"], guards["helpers"]) == (["Cents"], ["toast"])


def test_a_change_of_the_file_is_named_as_that(office, ada):
    form = f"ai-config?project={office.project}"
    drawn = ada.get(form)
    office.audit({"a.py": "a = 1\n"}, checks_only=True, settings="concurrency = 3")
    assert ".gandalf.toml changed “concurrency”" in text(ada.post(form, **hidden(drawn, "concurrency"), concurrency=2))


def test_of_two_saves_at_one_moment_the_second_is_refused(office):
    service, actor = office.stack.service, Actor(Role.ADMIN)
    for value in (2, 3):
        seen = read_revisions(service, office.project)
        override_settings(service, office.project, {"concurrency": value}, actor, seen=seen)
        with pytest.raises(ConflictError):
            override_settings(service, office.project, {"concurrency": 1}, actor, seen=seen)


def test_a_french_project_s_refusals_and_login_are_french(office, ada):
    office.override(language="fr")
    tokens, new = f"tokens?project={office.project}", {"kind": "person", "role": "member", "days": 1}
    assert "Nom\u00a0: utilisez" in text(ada.post(tokens, name="A ✓", **new))
    assert 'lang="fr"' in text(ada.get(f"nowhere?project={office.project}"))

    created = ada.post(tokens, name="Lin", project=office.project.upper(), **new)
    assert f"Si vous vouliez dire <code>{office.project}</code>" in text(created)

    ada.post("logout")
    ada.cookie = "; ".join(each.partition(";")[0] for each in created.headers.get_all("Set-Cookie"))
    assert 'lang="fr"' in text(ada.get("login"))
    assert "Ce jeton" in text(ada.post("login", token="wrong"))


def test_a_token_for_an_unknown_project_comes_with_a_warning(office):
    office.override(enabled=True)
    known, near, far = (issue(office.stack, project=each) for each in (office.project, f"{office.project}s", "ZZZZZZ"))
    assert (known["warning"], issue(office.stack)["warning"]) == (None, None)
    assert f"If you meant `{office.project}`" in near["warning"]
    assert far["warning"] == "No project is named `ZZZZZZ` yet, and this token reaches no other."
