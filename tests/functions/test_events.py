import json
import subprocess
import sys

import pytest

from gandalf_cli.local.template import FUNCTION, Template, application_root
from tests.support.stack import ADMIN_TOKEN, DEPLOY_TOKEN

ROOT = application_root()
EXPECTED = {
    "audit-attempt": {"id": "00000000-0000-4000-8000-000000000000"},
    "backoffice-login": {"statusCode": 200},
    "backoffice-reports": {"statusCode": 200},
    "lane-hand-off": {"project": "shop"},
    "lane-load": {"ids": []},
    "lane-sweep": {"waiting": 0},
    "watch-hourly": {"raised": 0},
    "webhook-deploys": {"statusCode": 200},
    "webhook-submit": {"statusCode": 202},
}
# What Lambda does with a function, in a process that has only the variables of the env file.
INVOKE = "import app, json, sys; print(json.dumps([app.handler(json.load(sys.stdin), None), list(sys.modules)]))"


def event(name):
    text = (ROOT / "events" / f"{name}.json").read_text()
    return text.replace("example-deploy-token", DEPLOY_TOKEN).replace("example-admin-token", ADMIN_TOKEN)


def function_of(name):
    return name.partition("-")[0].title() + "Function"


def test_each_sample_runs_through_its_handler(stack):
    assert {path.stem for path in (ROOT / "events").iterdir()} == EXPECTED.keys()
    assert set(map(function_of, EXPECTED)) == set(Template({}).names(FUNCTION))
    for name, expected in EXPECTED.items():
        assert expected.items() <= stack.invoke(function_of(name), json.loads(event(name))).items(), name


@pytest.fixture
def outside(stack):
    """The webhook's reply to its sample, and the modules that it loaded."""
    variables = json.loads(stack.env_file.read_text())["Parameters"]
    aws = {"AWS_ACCESS_KEY_ID": "any", "AWS_SECRET_ACCESS_KEY": "any", "AWS_DEFAULT_REGION": "us-east-1"}
    options = {"cwd": ROOT / "functions/webhook", "env": variables | aws, "input": event("webhook-submit")}
    return json.loads(subprocess.check_output([sys.executable, "-B", "-c", INVOKE], text=True, **options))


def test_the_env_file_points_a_function_elsewhere_at_the_stack_and_the_webhook_loads_no_engine(stack, outside):
    reply, modules = outside
    assert stack.wait(json.loads(reply["body"])["id"])["verdict"] == "BLOCKING"
    assert not {"anthropic", "gandalf.database", "tree_sitter", "gandalf.audit", "gandalf_cli"} & set(modules)
