"""What CloudFormation does: making the template's storage, topics, secrets and workflows in the local cloud."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import partial

from gandalf.service.aws.service import connect
from gandalf_cli.local.cloud import AwsCall, Cloud
from gandalf_cli.local.table import narrow
from gandalf_cli.local.template import ACCOUNT, FUNCTION, REGION, STACK, Template, application_root, substitute


def create_storage(cloud: Cloud, template: Template, secret_values: Mapping[str, str]) -> None:
    references = template.references
    for name in template.names("AWS::DynamoDB::Table"):
        references[name] = _physical_name(name)
        shape = {part: template.get(name, part) for part in ("BillingMode", "AttributeDefinitions", "KeySchema")}
        cloud.client("dynamodb").create_table(TableName=references[name], **shape)
        cloud.layers.append(partial(narrow, cloud, references[name]))
    for name in template.names("AWS::S3::Bucket"):
        references[name], location = _physical_name(name), {"LocationConstraint": REGION}
        cloud.client("s3").create_bucket(Bucket=references[name], CreateBucketConfiguration=location)
    for name in template.names("AWS::SNS::Topic"):
        references[name] = cloud.client("sns").create_topic(Name=_physical_name(name))["TopicArn"]
        for subscription in template.get(name, "Subscription", []):
            cloud.client("sns").subscribe(TopicArn=references[name], **subscription)
    for name in template.names("AWS::SecretsManager::Secret"):
        created = cloud.client("secretsmanager").create_secret(
            Name=_physical_name(name), SecretString=secret_values[name]
        )
        references[name] = created["ARN"]


def create_workflows(cloud: Cloud, template: Template) -> None:
    for name in template.names("AWS::Serverless::StateMachine"):
        text = (application_root() / template.get(name, "DefinitionUri")).read_text("utf-8")
        cloud.client("stepfunctions").create_state_machine(
            name=template.get(name, "Name"),
            definition=substitute(text, template.get(name, "DefinitionSubstitutions").__getitem__),
            roleArn=f"arn:aws:iam::{ACCOUNT}:role/{_physical_name(name)}",
        )


def function_variables(template: Template) -> dict[str, str]:
    """The variables of all the functions, which share this process."""
    template.references |= {name: _physical_name(name) for name in template.names("AWS::Serverless::HttpApi")}
    environments = [template.get(name, "Environment", {"Variables": {}}) for name in template.names(FUNCTION)]
    environments.insert(0, template.shared("Environment"))
    return {name: value for each in environments for name, value in each["Variables"].items()}


@contextmanager
def exported(variables: Mapping[str, str]) -> Iterator[None]:
    """While this lasts, `connect()` gives the service that the variables describe."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    connect.cache_clear()
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
        connect.cache_clear()


def deliver_email(cloud: Cloud, receive: Callable[[EmailMessage], object], call: AwsCall) -> None:
    """What SNS does for an email subscription, which moto leaves undone."""
    if call.service != "sns" or call.operation != "Publish":
        return
    listed = cloud.client("sns").list_subscriptions_by_topic(TopicArn=call.parameters["TopicArn"])
    for subscription in listed["Subscriptions"]:
        if subscription["Protocol"] == "email":
            message = EmailMessage()
            message["From"], message["To"] = "Gandalf <gandalf@localhost>", subscription["Endpoint"]
            message["Subject"] = call.parameters.get("Subject", "")
            message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="localhost")
            message.set_content(call.parameters["Message"], cte="8bit")
            receive(message)


def _physical_name(name: str) -> str:
    return f"{STACK}-{name.lower()}"
