import pytest

from gandalf.errors import InputError
from gandalf.llm.provider import Provider
from gandalf.review.model_probe import describe_model
from tests.review.samples import BASE, HEAD, causes, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import API_KEY, call, error, findings
from tests.support.model_rules import RETIRED


def bedrock(model):
    return Provider.from_environment({"GANDALF_PROVIDER": "Bedrock", "ANTHROPIC_BEDROCK_BASE_URL": model.url})


def test_a_key_is_read_as_people_paste_it():
    assert Provider.from_environment({"ANTHROPIC_API_KEY": " key\r\n", "ANTHROPIC_BASE_URL": ""}) == Provider("key")
    assert Provider.from_environment({"ANTHROPIC_API_KEY": " ", "GANDALF_PROVIDER": "anthropic"}) is None
    assert "key'" not in repr(Provider("key"))


def test_a_slow_server_can_be_given_more_time():
    assert Provider.from_environment({"ANTHROPIC_API_KEY": "k", "GANDALF_MODEL_PATIENCE": "600"}).patience == 600


@pytest.mark.parametrize(
    ("name", "value"),
    [("GANDALF_PROVIDER", "bedrok"), ("GANDALF_MODEL_PATIENCE", "0"), ("GANDALF_MODEL_PATIENCE", "5m")],
)
def test_a_bad_variable_is_named(name, value):
    with pytest.raises(InputError, match=name):
        Provider.from_environment({name: value})


def test_the_sdks_own_variables_do_not_change_the_request(model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "authorization: Bearer another\nx-extra: another")
    assert model.audit(HEAD, BASE).verdict == "APPROVED"
    assert "another" not in str(model.requests[0].headers)


@pytest.mark.parametrize(
    ("name", "sent"),
    [("claude-sonnet-5-6", "global.anthropic.claude-sonnet-5-6"), ("eu.anthropic.claude-sonnet-5-6",) * 2],
)
def test_bedrock_serves_a_whole_review_with_signed_requests(model, name, sent):
    model.script(call("read_file", path="shop/stock.py"), findings(wrong_sign()))
    report = model.audit(HEAD, BASE, settings=f'model = "{name}"', run={"provider": bedrock(model)})
    assert (report.verdict, report.usage.requests) == ("BLOCKING", 3)
    assert report.usage.cost_usd > 0
    assert {request.body["model"] for request in model.requests} == {sent}
    assert "/eu-west-1/bedrock/aws4_request" in model.requests[0].headers["authorization"]


def test_a_conversation_begun_with_one_provider_is_not_continued_with_the_other(model):
    store = MemoryStore()
    model.script(call("read_file", path="shop/stock.py"), error(401))
    assert not model.audit(HEAD, BASE, run={"store": store}).complete
    assert model.audit(HEAD, BASE, run={"store": store, "provider": bedrock(model)}).complete
    assert [request.step for request in model.requests] == [0, 1, 0]


def test_bedrocks_own_words_are_in_the_cause(model):
    model.default = error(403, message="You have no access to the model.")
    assert "[You have no access to the model.]" in causes(model.audit(HEAD, BASE, run={"provider": bedrock(model)}))


def test_a_request_too_long_for_bedrock_is_split(model):
    too_long = error(400, message="Input is too long for requested model.")
    model.default = lambda request: too_long if len(paths_in(request)) > 1 else findings()
    assert model.audit(many_files(2), run={"provider": bedrock(model)}).verdict == "APPROVED"


def test_bedrock_with_no_region_says_so(model, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert "No AWS region" in causes(model.audit(HEAD, BASE, run={"provider": bedrock(model)}))


def test_the_catalogue_says_when_a_model_retires(model):
    model.catalogue = {"lifecycle": "deprecated", "retires_at": "2027-03-01T00:00:00Z"}
    status = describe_model(model.provider, "claude-sonnet-4-6", 4096)
    assert (status.served, status.lifecycle, status.retires_at.year) == (True, "deprecated", 2027)


def test_a_retired_model_is_not_served(model):
    status = describe_model(model.provider, RETIRED, 4096)
    assert (status.served, status.lifecycle) == (False, "retired")


def test_without_a_catalogue_the_model_is_tried(model):
    model.catalogue = None
    assert describe_model(model.provider, "claude-sonnet-5-6", 4096).served
    assert describe_model(bedrock(model), "claude-sonnet-5-6", 4096).served
    assert "401" in describe_model(Provider(API_KEY + "x", model.url), "claude-sonnet-5-6", 4096).problem


def test_a_key_that_spans_workspaces_works_once_one_is_named(model):
    def provider(workspace):
        return Provider.from_environment(model.env | {"ANTHROPIC_WORKSPACE_ID": workspace})

    model.workspaces = ("wrkspc_01", "wrkspc_02")
    for workspace in ("", "default", "wrkspc_03"):
        assert "set ANTHROPIC_WORKSPACE_ID" in causes(model.audit(HEAD, BASE, run={"provider": provider(workspace)}))
        assert "set ANTHROPIC_WORKSPACE_ID" in describe_model(provider(workspace), "claude-sonnet-5-6", 4096).problem
    assert model.audit(HEAD, BASE, run={"provider": provider(" wrkspc_02\n")}).verdict == "APPROVED"
    assert describe_model(provider("wrkspc_02"), "claude-sonnet-5-6", 4096).lifecycle == "active"
    with pytest.raises(InputError, match="ANTHROPIC_WORKSPACE_ID"):
        provider("Équipe web")


def test_a_workspaces_usage_limit_is_not_blamed_on_its_id(model):
    model.default = error(400, message="You have reached your specified workspace API usage limits.")
    assert "ANTHROPIC_WORKSPACE_ID" not in causes(model.audit(HEAD, BASE))


@pytest.mark.parametrize(
    "reply",
    [
        error(403, message="Model access is denied: not authorized to perform aws-marketplace:Subscribe"),
        error(404, message="Model use case details have not been submitted for this account."),
    ],
)
def test_bedrocks_first_call_says_how_to_get_access(model, reply):
    model.default = reply
    cause = causes(model.audit(HEAD, BASE, run={"provider": bedrock(model)}))
    assert "subscribe the account to the model and send Anthropic's use case form" in cause


@pytest.mark.filterwarnings("ignore:The model .* is deprecated")
def test_a_model_without_adaptive_thinking_is_not_asked_for_it(model):
    for provider in (model.provider, bedrock(model)):
        assert model.audit(HEAD, BASE, settings='model = "claude-opus-4-5"', run={"provider": provider}).complete
