"""Making the template's storage, topics, secrets and workflow in the local cloud."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import partial

from gandalf.service.aws.service import connect
from gandalf_cli.local.cloud import AwsCall, Cloud
from gandalf_cli.local.table import narrow
from gandalf_cli.local.template import ACCOUNT, FUNCTION, STACK, Template, application_root, substitute


def create_storage(cloud: Cloud, template: Template, secret_values: Mapping[str, str]) -> None:
    """`secret_values` holds the value of each secret."""
    for name in template.names("AWS::DynamoDB::Table"):
        template.references[name] = _create_table(cloud, template, name)
    for name in template.names("AWS::S3::Bucket"):
        template.references[name] = _create_bucket(cloud, name)
    for name in template.names("AWS::SNS::Topic"):
        template.references[name] = _create_topic(cloud, template, name)
    for name in template.names("AWS::SecretsManager::Secret"):
        created = cloud.client("secretsmanager").create_secret(Name=_physical(name), SecretString=secret_values[name])
        template.references[name] = created["ARN"]


def create_workflow(cloud: Cloud, template: Template, name: str) -> str:
    text = (application_root() / template.get(name, "DefinitionUri")).read_text("utf-8")
    created = cloud.client("stepfunctions").create_state_machine(
        name=template.get(name, "Name"),
        definition=substitute(text, template.get(name, "DefinitionSubstitutions").__getitem__),
        roleArn=f"arn:aws:iam::{ACCOUNT}:role/{_physical(name)}",
    )
    return str(created["stateMachineArn"])


def function_variables(template: Template) -> dict[str, str]:
    """The variables of all the functions, which share this process."""
    template.references |= {name: _physical(name) for name in template.names("AWS::Serverless::HttpApi")}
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


def _physical(name: str) -> str:
    return f"{STACK}-{name.lower()}"


def _create_table(cloud: Cloud, template: Template, name: str) -> str:
    shape = {part: template.get(name, part) for part in ("BillingMode", "AttributeDefinitions", "KeySchema")}
    cloud.client("dynamodb").create_table(TableName=_physical(name), **shape)
    cloud.layers.append(partial(narrow, cloud, _physical(name)))
    return _physical(name)


def _create_bucket(cloud: Cloud, name: str) -> str:
    s3 = cloud.client("s3")
    s3.create_bucket(Bucket=_physical(name), CreateBucketConfiguration={"LocationConstraint": s3.meta.region_name})
    return _physical(name)


def _create_topic(cloud: Cloud, template: Template, name: str) -> str:
    sns = cloud.client("sns")
    arn = sns.create_topic(Name=_physical(name))["TopicArn"]
    for subscription in template.get(name, "Subscription", []):
        sns.subscribe(TopicArn=arn, **subscription)
    return str(arn)


def deliver_email(cloud: Cloud, receive: Callable[[EmailMessage], object], call: AwsCall) -> None:
    """What SNS does for an email subscription, which moto leaves undone."""
    if call.service != "sns" or call.operation != "Publish":
        return
    listed = cloud.client("sns").list_subscriptions_by_topic(TopicArn=call.parameters["TopicArn"])
    for subscription in listed["Subscriptions"]:
        if subscription["Protocol"] == "email":
            receive(_compose(subscription["Endpoint"], call.parameters.get("Subject", ""), call.parameters["Message"]))


def _compose(address: str, subject: str, text: str) -> EmailMessage:
    message = EmailMessage()
    message["From"] = "Gandalf <gandalf@localhost>"
    message["To"] = address
    message["Subject"] = subject
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain="localhost")
    message.set_content(text, cte="8bit")
    return message
