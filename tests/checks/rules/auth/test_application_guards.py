"""Guards that stand above the handlers: in hooks, routers, modules and settings."""

import pytest

from tests.support.projects import Commit

CHECKS = ("guard_removed", "guard_weakened", "missing_guard")
GUARD = "@login_required\n"
FLASK = f'bp = Blueprint("a", __name__)\n@bp.route("/a")\n{GUARD}def a(): go()\n@bp.route("/b")\n{GUARD}def b(): go()\n'
VIEW = f"from django.shortcuts import render\n{GUARD}def orders(request): return render(request)\n"
IDENTIFIES = "django.contrib.auth.middleware.AuthenticationMiddleware"
BOSS = "def boss(user):\n    if not user.is_admin: raise HTTPException(403)\n"
ADMINS = "permission_classes = [IsAdminUser]"
NEST = """@Controller("notes")
export class Notes {
  @Post(":id/like") @UseGuards(JwtGuard) like() { return this.notes.like(); }
  @Post(":id/hide") @UseGuards(JwtGuard, RolesGuard) hide() { return this.notes.hide(); }
  @Post(":id/pin") @UseGuards(JwtGuard, RolesGuard) pin() { return this.notes.pin(); }
"""


def middleware(*names):
    return {"config/settings.py": f"MIDDLEWARE = {[IDENTIFIES, *names]}\n"}


def default(name, path="config/settings.py"):
    return {path: f"REST_FRAMEWORK = {{'DEFAULT_PERMISSION_CLASSES': ['rest_framework.permissions.{name}']}}\n"}


def view_sets(*bodies):
    views = (f"class V{number}(viewsets.ModelViewSet):\n    {body}\n" for number, body in enumerate(bodies))
    return {"shop/api.py": "from rest_framework import viewsets\n" + "".join(views)}


def fastapi(router, route):
    return {"app/a.py": f'{BOSS}router = APIRouter({router})\n@router.delete("/a", {route})\ndef a(): wipe()\n'}


def nest_route(decorator, others=None):
    route = f'  @Delete(":id/drop") {decorator} drop() {{ return this.notes.drop(); }}\n'
    return Commit({"src/notes.ts": NEST + "}\n"} | (others or {}), {"src/notes.ts": NEST + route + "}\n"})


def module(guard):
    return {"src/door/door.module.ts": f"const providers = [{{ provide: APP_GUARD, useClass: {guard} }}];\n"}


COVERED = {
    "moved to a hook": Commit(
        {"a.py": FLASK}, {"a.py": FLASK.replace(GUARD, "") + f"@bp.before_request\n{GUARD}def gate(): pass\n"}
    ),
    "moved to middleware": Commit(
        {"shop/views.py": VIEW} | middleware(),
        {"shop/views.py": VIEW.replace(GUARD, "")}
        | middleware("django.contrib.auth.middleware.LoginRequiredMiddleware"),
    ),
    "moved to the router": Commit(
        fastapi("", "dependencies=[Depends(boss)]"), fastapi("dependencies=[Depends(boss)]", "")
    ),
    "left to the default": Commit(default("IsAdminUser") | view_sets(ADMINS), view_sets("pass")),
    "a new view under a default in split settings": Commit(
        default("IsAuthenticated", "config/settings/base.py") | view_sets(ADMINS, ADMINS),
        view_sets(ADMINS, ADMINS, "pass"),
    ),
    "a new view whose settings are out of sight": Commit(view_sets(ADMINS, ADMINS), view_sets(ADMINS, ADMINS, "pass")),
    "the default opens for development": Commit(
        default("IsAdminUser", "settings/dev.py"), default("AllowAny", "settings/dev.py")
    ),
    "any module's guard": nest_route("", module("JwtGuard")),
}
OPEN = {
    "other middleware is no login": Commit(
        {"shop/views.py": VIEW} | middleware("social.SocialAuthExceptionMiddleware"),
        {"shop/views.py": VIEW.replace(GUARD, "")},
    ),
    "the default is weaker": Commit(default("IsAuthenticated") | view_sets(ADMINS), view_sets("pass")),
    "the default is set aside": Commit(
        default("IsAdminUser") | view_sets(ADMINS), view_sets("permission_classes = []")
    ),
    "the default opens": Commit(default("IsAuthenticated"), default("AllowAny")),
    "a new view under an open default": Commit(
        default("AllowAny") | view_sets(ADMINS, ADMINS), view_sets(ADMINS, ADMINS, "pass")
    ),
    "a route that looks like its siblings": nest_route(""),
    "a limit of rate": nest_route("@UseGuards(ThrottlerGuard)", module("ThrottlerGuard")),
}


@pytest.mark.parametrize("commit", COVERED.values(), ids=COVERED)
def test_a_handler_that_is_guarded_from_above_passes(commit):
    assert commit.stops(*CHECKS) == []


@pytest.mark.parametrize("commit", OPEN.values(), ids=OPEN)
def test_a_handler_that_nothing_above_guards_as_strongly_stops(commit):
    assert len(commit.stops(*CHECKS)) == 1
