"""The live commit of an environment, and its lock."""

from http import HTTPStatus
from typing import Annotated

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Path, Query

from gandalf.records.deploys import Deploy, NewDeploy
from gandalf.service.deploys import Deploys, describe, record_deploy
from gandalf.service.history.deploy_log import target_of
from gandalf.service.http import BEARER, Api, problems, reply
from gandalf.service.lease import Lease, LeaseRequest, release_lease, take_lease
from gandalf.service.service import connect
from gandalf.settings.model import NAME_PATTERN

PATH = "/api/deploys/<project>/<environment>"

Name = Annotated[str, Path(pattern=NAME_PATTERN, max_length=64)]


def add(api: Api) -> None:
    @api.get(
        PATH,
        summary="See what is live, what was, and who holds the lock",
        tags=["Deploys"],
        security=BEARER,
        responses={200: reply("The environment", Deploys), **problems(401, 422)},
    )
    def read_deploys(
        project: Name, environment: Name, commit: Annotated[str | None, Query(max_length=200)] = None
    ) -> Deploys:
        return describe(connect(), project, environment, commit)

    @api.post(
        PATH,
        summary="Record a deploy, a rollback or an override",
        tags=["Deploys"],
        security=BEARER,
        responses={200: reply("As it is on record", Deploy), **problems(401, 409, 415, 422)},
    )
    def add_deploy(project: Name, environment: Name, deploy: NewDeploy) -> Deploy:
        sign = api.caller.relay if deploy.at else api.caller.sign
        signed = deploy.model_copy(update={"by": sign(deploy.by or "") or None})
        return record_deploy(connect(), project, environment, signed)

    @api.put(
        f"{PATH}/lease",
        summary="Take or renew the lock",
        tags=["Deploys"],
        security=BEARER,
        responses={200: reply("It is yours", Lease), **problems(401, 409, 415, 422)},
    )
    def lock(project: Name, environment: Name, request: LeaseRequest) -> Lease:
        signed = request.model_copy(update={"holder": api.caller.sign(request.holder) or str(api.caller)})
        return take_lease(connect(), target_of(project, environment), signed)

    @api.delete(
        f"{PATH}/lease",
        summary="Release the lock",
        tags=["Deploys"],
        security=BEARER,
        responses={204: {"description": "That token no longer holds it"}, **problems(401, 422)},
    )
    def unlock(project: Name, environment: Name, token: Annotated[str, Query(max_length=128)]) -> Response[None]:
        release_lease(connect(), target_of(project, environment), token)
        return Response(HTTPStatus.NO_CONTENT)
