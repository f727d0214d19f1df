def by_name(result):
    return {each["name"]: each for each in result.json["checks"]}


def test_each_check_is_listed_with_what_it_reports(gandalf, tmp_path):
    checks = by_name(gandalf("checks", "--format", "json", cwd=tmp_path))
    assert (checks["table_without_rls"]["scope"], checks["table_without_rls"]["severity"]) == ("rls", "critical")
    assert all(each["summary"].endswith(".") for each in checks.values())
    assert gandalf("checks").out.count("\n") == len(checks) + 1


def test_the_projects_settings_show(gandalf, repo):
    repo.write({".gandalf.toml": 'scopes = ["rls"]\n[checks]\nrls_disabled = "info"\nrls_dissabled = "off"\n'})
    result = gandalf("checks", "--format", "json")
    severities = [by_name(result)[name]["severity"] for name in ("rls_disabled", "invalid_sql", "hardcoded_secret")]
    assert severities == ["info", "off", "critical"]
    assert "`checks.rls_dissabled` names no check" in result.err
    assert "info (default: critical)" in gandalf("checks").out


def test_the_list_says_where_a_severity_does_not_hold(gandalf, repo):
    def caveats():
        checks = by_name(gandalf("checks", "--format", "json"))
        return [checks[name]["caveat"] for name in ("silenced_type_error", "missing_variable", "blocking_lock")]

    assert caveats() == ["@ts-ignore: info", "needs [variables]", "needs the rehearsal"]
    assert "warning (@ts-ignore: info)" in gandalf("checks").out
    settings = 'checks.silenced_type_error = "warning"\nvariables.production = "names"\ndatabase.rehearse = true\n'
    repo.write({".gandalf.toml": settings})
    assert caveats() == ["", "", ""]


def test_a_check_is_explained_with_its_code_before_and_after(gandalf):
    out = gandalf("checks", "offset_without_limit").out
    assert out.startswith("offset_without_limit · performance · error\n\nA paginated query")
    assert "It leaves alone a fixed offset." in out
    faulty, corrected = out.split("Corrected: lib/orders.ts\n")
    assert ("take: 20" in faulty, "take: 20" in corrected) == (False, True)


def test_an_explanation_is_given_as_json_in_the_projects_language(gandalf, repo):
    repo.write({".gandalf.toml": 'language = "fr"\n'})
    check = gandalf("checks", "check:email_variable_missing", "--format", "json").json
    assert "écrites `{{ name }}`" in check["explanation"][0]
    assert [list(files) for files in check["example"].values()] == [
        ["templates/email/reset.html"],
        *[["shop/mail.py"]] * 2,
    ]


def test_an_unknown_name_is_answered_with_the_nearest(gandalf):
    results = [gandalf("checks", name) for name in ("missing_awiat", "email", "zzz")]
    assert [result.code for result in results] == [2, 2, 2]
    assert "did you mean `missing_await`" in results[0].err
    assert "email_dead_link" in results[1].err
    assert "`gandalf checks` lists them" in results[2].err
