from tests.support.snippets import assert_passes, assert_stops, snippet, stopping


def controller(above="", unchanged=None):
    text = f"""
        @Controller("users") {above}
        export class Users {{
          @Get() @Roles("admin") @UseGuards(JwtGuard, RolesGuard) list() {{ return this.users.list(); }}
          @Delete() @Roles("admin")
          »@UseGuards(JwtGuard)
          wipe() {{ return this.users.wipe(); }}
        }}
        """
    return snippet("src/users.controller.ts", text, unchanged)


def test_a_permission_without_its_guard_stops():
    assert_stops("unenforced_permission", controller())


def test_a_guard_on_the_controller_passes():
    assert_passes("unenforced_permission", controller("@UseGuards(RolesGuard)"))


def test_a_guard_for_the_whole_application_passes():
    module = {"src/app.module.ts": "const providers = [{ provide: APP_GUARD, useClass: RolesGuard }];\n"}
    code = controller(unchanged=module)
    assert stopping("unenforced_permission", code.head, code.base) == []


def test_a_guard_that_another_decorator_applies_passes():
    code = controller(
        "@Secured()", {"src/secured.ts": "export const Secured = () => applyDecorators(UseGuards(RolesGuard));"}
    )
    head = {code.path: 'import { Secured } from "./secured";\n' + code.head[code.path]}
    assert stopping("unenforced_permission", head, code.base) == []
