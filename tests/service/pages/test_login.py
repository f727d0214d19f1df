"""Logging in, in a browser."""

from playwright.sync_api import expect

from tests.support.shop_history import OPEN_TABLE, change


def test_a_login_leads_to_the_page_that_was_wanted_and_a_stale_tab_logs_out(visit, stack):
    with visit(stack) as office:
        page = office.open("audit?project=shop")
        page.get_by_label("Token").first.fill(stack.deploy_token)
        office.press("Log in")
        expect(page.get_by_role("alert")).to_contain_text("That token is for deploys or a pipeline")
        office.expect_refusal(403)

        page.get_by_label("Token").first.fill(f"{stack.admin_token} ")
        office.press("Log in")
        expect(page.get_by_role("heading", name="Send the first audit of shop")).to_be_visible()
        expect(page.locator("#connect")).to_contain_text(f"GANDALF_URL={stack.url}")

        office.log_in("In another tab")
        held = page.context.cookies()
        office.press("Log out")
        page.wait_for_url("**/login")
        page.context.add_cookies(held)
        expect(office.open("security").locator("#login")).to_be_visible()


def test_a_token_is_made_used_and_revoked(visit, office, stack):
    report = stack.audit(change(OPEN_TABLE, "Add coupons"))
    page = office.open("tokens")
    office.press("New token")
    page.get_by_role("dialog").get_by_label("Name").fill("Grace <i>H</i>")
    page.get_by_role("dialog").locator("[name=project]").fill("my shop")
    office.confirm("Create the token")
    expect(page.get_by_role("alert")).to_contain_text("Project: use up to 64 ASCII letters")
    office.expect_refusal(400)
    page.get_by_role("dialog").locator("[name=project]").fill("shop")
    office.confirm("Create the token")
    token = page.locator("#created-token").inner_text()
    expect(page.locator("#tokens li")).to_contain_text("Never used")

    with visit(stack) as member:
        # The link of a download, followed with no session.
        hers = member.open(f"audit/{report['id']}/markdown")
        hers.get_by_label("Token").first.fill(token)
        member.press("Log in")
        expect(hers.get_by_role("heading", name="Add coupons")).to_be_visible()
        expect(hers.locator(".account")).to_contain_text("Grace <i>H</i> Member")
        expect(hers.get_by_role("link", name="Tokens")).to_have_count(0)
        with hers.expect_download() as download:
            hers.get_by_role("link", name="Download .md").click()
        assert "coupons" in download.value.path().read_text()

        page.reload()
        assert token not in page.content()
        expect(page.locator("#tokens li")).to_contain_text("Last used")
        office.press("Revoke Grace <i>H</i>")
        office.confirm("Revoke")
        expect(page.locator("#tokens li")).to_contain_text("Revoked by Ada (admin)")
        hers.reload()
        expect(hers.locator("#login")).to_be_visible()


def test_a_link_with_the_token_logs_in_and_leaves_it_in_no_address(visit, stack):
    with visit(stack) as office:
        page = office.open(f"audit?project=shop#token={stack.admin_token}")
        expect(page.get_by_role("heading", name="Send the first audit of shop")).to_be_visible()
        assert page.url == f"{stack.url}/backoffice/audit?project=shop"


def test_a_form_keeps_its_text_when_the_session_has_ended(office, clock):
    page = office.open("ai-config")
    page.get_by_label("Project rules").fill("Prices are in cents.")
    clock.advance(hours=13)
    office.press("Save changes")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    expect(page.get_by_label("Project rules")).to_have_value("Prices are in cents.")


def test_a_report_is_resolved_with_scripts_switched_off(visit, stack):
    stack.audit(change(OPEN_TABLE, "Add coupons"))
    with visit(stack, java_script_enabled=False) as office:
        office.log_in()
        page = office.open("audit")
        office.press("Resolve")
        office.confirm("Resolve and let it through", reason="Coupons are public")
        expect(page.locator("#history tbody")).to_contain_text("Let through by Ada (admin)")
        expect(page.get_by_role("status")).to_have_text("Report resolved.")
