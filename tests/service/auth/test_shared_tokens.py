import pytest
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from gandalf.service.auth.actor import Actor, Role
from gandalf.service.auth.login import authenticate, log_in, session_of, shared_token_role
from gandalf.service.auth.named_tokens import NewToken, create_token
from gandalf.service.errors import UnauthorizedError
from tests.support.stack import ADMIN_TOKEN, DEPLOY_TOKEN


def rotate(service, clock, token):
    service.secrets.put_secret_value(SecretId=service.config.deploy_secret, SecretString=token)
    clock.advance(minutes=1)


def test_each_token_has_its_role(service):
    assert authenticate(service, f"Bearer {DEPLOY_TOKEN}") == Actor(Role.DEPLOY)
    assert authenticate(service, f"bearer  {ADMIN_TOKEN}\r") == Actor(Role.ADMIN)


def test_anything_else_is_refused(service):
    for header in (
        None,
        "",
        "Bearer",
        "Bearer é\ud800",
        DEPLOY_TOKEN,
        f"Basic {DEPLOY_TOKEN}",
        f"Bearer {DEPLOY_TOKEN}x",
        "Bearer gandalf_" + "0" * 48,
    ):
        with pytest.raises(UnauthorizedError):
            authenticate(service, header)


def test_a_replaced_token_works_for_one_more_day(service, clock):
    assert shared_token_role(service, DEPLOY_TOKEN)
    rotate(service, clock, "second\n")
    assert shared_token_role(service, "second") is shared_token_role(service, DEPLOY_TOKEN) is Role.DEPLOY
    clock.advance(hours=24)
    assert shared_token_role(service, DEPLOY_TOKEN) is None


def test_rotating_twice_revokes_at_once(service, clock):
    rotate(service, clock, "second")
    rotate(service, clock, "third")
    assert shared_token_role(service, DEPLOY_TOKEN) is None


def test_replacing_the_admin_token_ends_its_sessions_and_no_person_s(service, clock):
    def logged_in(token):
        cookie = log_in(service, APIGatewayProxyEventV2({"headers": {}}), token, "Ada")
        return APIGatewayProxyEventV2({"cookies": [f"{cookie.name}={cookie.value}"]})

    named = create_token(service, NewToken(name="Grace", kind="person", role="admin"), Actor(Role.ADMIN))
    shared, own = logged_in(ADMIN_TOKEN), logged_in(named.token)
    assert session_of(service, shared).actor.name == "Ada"

    service.secrets.put_secret_value(SecretId=service.config.admin_secret, SecretString="another-admin-token")
    clock.advance(minutes=1)
    assert session_of(service, own).actor.name == "Grace"
    with pytest.raises(UnauthorizedError):
        session_of(service, shared)

    clock.advance(hours=23)
    in_grace = logged_in(ADMIN_TOKEN)
    clock.advance(hours=1)
    with pytest.raises(UnauthorizedError):
        session_of(service, in_grace)
