from tests.released import shop
from tests.released.shop import SHIP


def test_the_released_open_finding_stops_its_branch_though_the_model_now_reports_nothing(upgraded):
    released = upgraded.check_out("search")
    shop.commit(upgraded.repo, {"README.md": "# Shop\n\nIt has a search.\n"}, "Mention the search")

    result = upgraded.gandalf("deploy", *SHIP)

    assert result.code == 1
    assert [each["fingerprint"] for each in result.json["findings"]] == [released["findings"][0]["fingerprint"]]
    assert upgraded.gandalf("status").json["live"] == released["base"]
