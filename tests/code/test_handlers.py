import textwrap

import pytest

from gandalf.code.frameworks.handlers import handlers_in
from gandalf.code.project import File

HANDLERS = [
    ("app/api/a/route.ts", "export async function GET(r) {}\nexport const dynamic = 'a';", "NEXT_ROUTE GET"),
    ("app/api/a/route.ts", "async function run(r) {}\nexport const POST = withLog(withAuth(run));", "NEXT_ROUTE POST"),
    ("pages/api/a.ts", "export default async function handler(req, res) {}", "NEXT_API"),
    ("pages/api/a.ts", "function run(req) {}\nexport default withAuth(run);", "NEXT_API"),
    ("app/a/page.tsx", "export default function Page({ params }) {}", "NEXT_PAGE GET"),
    ("app/routes/a.tsx", "export const action = async ({ request }) => {};", "LOADER POST"),
    ("app/actions.ts", "'use server';\nexport async function pay(id) {}\nfunction own() {}", "SERVER_ACTION POST"),
    ("app/form.tsx", "function F() { async function pay() { 'use server'; } }", "SERVER_ACTION POST"),
    ("router.ts", "router({ pay: authedProcedure.input(Pay).mutation(({ input }) => 1) });", "TRPC POST"),
    ("routes.js", "router.delete('/a/:id', auth, (req, res) => {});", "EXPRESS DELETE /a/:id"),
    ("routes.js", "function list(req) {}\nrouter.route('/a').get(list);", "EXPRESS GET /a"),
    ("a.controller.ts", "@Controller('a') class A { @Put(':id') @Guard() f() {} g() {} }", "NEST PUT :id"),
    ("supabase/functions/a/index.ts", "Deno.serve(async (req) => {});", "DENO"),
    ("main.py", "@router.get('')\ndef f(): ...", "FASTAPI GET"),
    ("main.py", "@app.route('/a', methods=['POST'])\n@login_required\ndef f(): ...", "FLASK POST /a"),
    ("api.py", "import flask\nclass A(Resource):\n    def put(self): ...", "FLASK PUT"),
    ("shop/views.py", "import django\ndef part(request): ...\ndef page(request): part(request)", "DJANGO"),
    ("api.py", "import rest_framework\nclass A(ViewSet):\n    def destroy(self, request): ...", "DJANGO DELETE"),
]
LOOKALIKES = [
    ("lib/api.ts", "api.post('/orders', { id });\nconst r = await api.post('/orders', order);\naxios.put('/a', a);"),
    ("lib/cache.ts", "cache.get('/a');\ndb.query(sql);"),
    ("checks.py", "@mock.patch('shop.pay')\ndef f(): ..."),
]


@pytest.mark.parametrize(("path", "text", "expected"), HANDLERS)
def test_each_frameworks_handler_is_found(path, text, expected):
    [handler] = handlers_in(File(path, textwrap.dedent(text)))
    assert " ".join(filter(None, (handler.framework.name, handler.method, handler.route))) == expected
    assert handler.function.type == "function"


@pytest.mark.parametrize(("path", "text"), LOOKALIKES)
def test_a_call_that_only_looks_like_a_route_is_no_handler(path, text):
    assert handlers_in(File(path, text)) == []
