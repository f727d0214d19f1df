"""For each kind of harm: what does it, what only looks as if it did, and what the review has to judge."""

import pytest

from tests.support.changes import found
from tests.support.snippets import assert_stops, assert_suspects, snippet


def node(code, imports=""):
    return snippet(
        "app/api/a/route.ts", f"{imports}\nexport async function GET(req) {{\nconst x = req.query.x;\n»{code}\n}}"
    )


def browser(code, imports='import { useRouter } from "next/navigation";'):
    return snippet(
        "app/form.tsx", f"'use client';\n{imports}\nfunction F() {{\nconst x = useSearchParams().get('x');\n»{code}\n}}"
    )


def python(code, route="/a", parameters=""):
    return snippet("app.py", f"@app.route('{route}')\ndef view({parameters}):\n    x = request.args['x']\n    »{code}")


def paying(code, field="price"):
    return snippet(
        "routes/pay.ts", f"app.post('/a', (req) => {{\nconst {{ {field}: x, items }} = req.body;\n»{code}\n}});"
    )


FS = "import fs from 'node:fs';"
HARMFUL = {
    "open_redirect": [
        node("return NextResponse.redirect(new URL(x || '/', req.url));"),
        node("return NextResponse.redirect(`${origin}${x}`);"),
        node("if (x.startsWith('/')) res.redirect(302, x);"),
        browser("router.push(x ?? '/');"),
        browser("window.location.href = x;"),
        python("return redirect(x)"),
    ],
    "request_forgery": [
        node("fetch(`https://${x}/status`);"),
        node("if (x.startsWith('https://')) await axios({ url: x });"),
        python("with httpx.Client() as web: web.get(x)"),
    ],
    "path_traversal": [
        node("if (fs.existsSync(x)) fs.createReadStream(path.join(ROOT, x));", FS),
        node("res.sendFile(`${ROOT}/${x}`);"),
        python("return (Path(ROOT) / x).read_text()"),
        python("return send_file(ROOT + '/' + name)", "/a/<path:name>", "name"),
        python("request.files['f'].save(os.path.join(ROOT, request.files['f'].filename))"),
    ],
    "raw_html": [
        node("res.send(`<h1>${x}</h1>`);"),
        node("return new Response('<p>' + x, { headers: { 'content-type': 'text/html' } });"),
        browser("box.innerHTML = marked(x);"),
        python("return f'<p>{x}</p>', 404"),
        python("return render_template_string(x)"),
    ],
    "filter_injection": [node("supabase.from('a').select().or(`owner.eq.${x},public.eq.true`);")],
    "unsafe_deserialisation": [python("yaml.load(x, Loader=yaml.Loader)"), python("pickle.loads(b64decode(x))")],
    "amount_from_client": [
        paying("if (x >= 50) stripe.paymentIntents.create({ amount: Math.round(x * 100) });"),
        snippet(
            "pay.js",
            "app.post('/a', (req) => {\n»const a = { amount: req.body.total };\nrazorpay.orders.create(a);\n});",
        ),
        paying("items.map((item) => ({ price_data: { unit_amount: item.price } }));"),
        paying("stripe.charges.create({ amount: items.reduce((sum, item) => sum + item.price, 0) });"),
    ],
    "sql_injection": [
        node("sql`select * from a order by ${sql.unsafe(x)}`;"),
        node("if (x !== 'all') db.query(`select * from a where b = '${x}'`);"),
        python("db.execute('delete from a where b = {b}'.format(b=x))"),
    ],
    "command_injection": [
        node(
            "await execAsync(`git show ${x}`);",
            "import { exec } from 'child_process'; const execAsync = promisify(exec);",
        ),
        python("subprocess.run(['bash', '-c', f'ls {x}'])"),
        node("""spawn(`echo "${x.replace(/"/g, '')}"`, { shell: true });"""),
        node("spawn(`ls ${x}`, { shell: true });"),
    ],
}
HARMLESS = {
    "open_redirect": [
        node("redirect(`/orders/${x}`);"),
        node("redirect(`https://shop.example/?next=${x}`);"),
        node("if (x.startsWith('/')) redirect(`${origin}${x}`);"),
        node("if (x.startsWith('/') && !x.startsWith('//')) redirect(x);"),
        node("res.redirect(req.headers.referer);"),
        browser("router.push(x);", "import { useRouter } from 'vue-router';"),
        browser("router.push({ pathname: '/a', query: { x } });"),
        python("return redirect('order', x)"),
        python("return redirect('/' if urlparse(x).netloc else x)"),
        python("return redirect(x if url_has_allowed_host_and_scheme(x, HOSTS) else '/')"),
    ],
    "request_forgery": [
        node("fetch(`${API}/users/${x}`);"),
        node("fetch(`${req.headers.origin}/api/a`);"),
        browser("fetch(x);"),
        python("cache.get(x)"),
        python("with httpx.Client(base_url=API) as web: web.get(x)"),
    ],
    "path_traversal": [
        node("res.sendFile(x, { root: ROOT });"),
        node("if (!x.includes('..')) fs.readFileSync(`${ROOT}/${x}`);", FS),
        node("fs.writeFileSync(`${ROOT}/a.${x.split('.').pop()}`, x);", FS),
        node("bucket.remove(x);"),
        python("return send_from_directory(ROOT, x)"),
        python("open(os.path.join(ROOT, secure_filename(x)))"),
        python("open(f'{ROOT}/{name}')", "/a/<name>", "name"),
    ],
    "raw_html": [
        node("res.send(`<h1>${escapeHtml(x)}</h1>`);"),
        node("return new Response(`<a>${x}</a>`);"),
        browser("return <p dangerouslySetInnerHTML={{ __html: DOMPurify.sanitize(x) }} />;"),
        python("return render_template_string('<p>{{ x }}</p>', x=x)"),
    ],
    "filter_injection": [
        node("supabase.from('a').select().or(`b.ilike.%${x.replace(/[,()]/g, '')}%`);"),
        browser("supabase.from('a').select().or(`b.eq.${x}`);"),
    ],
    "unsafe_deserialisation": [
        python("yaml.load(x, Loader=yaml.SafeLoader)"),
        python("json.loads(x)"),
        python("assert hmac.compare_digest(hmac.new(KEY, x).digest(), sign); pickle.loads(x)"),
    ],
    "sql_injection": [python("db.execute('select * from a limit %s' % request.args.get('n', type=int))")],
    "amount_from_client": [
        paying("stripe.paymentIntents.create({ amount: product.price * x });", "quantity"),
        paying("if (x === product.price) stripe.paymentIntents.create({ amount: x });"),
        paying("stripe.prices.create({ unit_amount: x });"),
        paying("stripe.paymentIntents.create({ amount: 999, metadata: { amount: x } });"),
        paying("db.product.create({ data: { price: x } });"),
    ],
    "command_injection": [node("await execQuery(x);", "import { exec } from 'child_process';")],
}
UNSURE = {
    "request_forgery": [node("fetch((await db.hook.findFirst()).url);")],
    "path_traversal": [python("open(f'{ROOT}/{uuid4()}_{x}')")],
    "raw_html": [
        snippet("review.tsx", "»const Review = ({ text }) => <p dangerouslySetInnerHTML={{ __html: text }} />;"),
        node("mail.send({ html: `<p>${x}</p>` });"),
    ],
    "amount_from_client": [
        paying("stripe.paymentIntents.create({ amount: x, description: 'Donation' });", "amount"),
        paying("supabase.from('orders').insert({ total: x });", "total"),
    ],
}


def cases(table):
    rows = [
        pytest.param(check, code, id=f"{check}-{n}") for check, codes in table.items() for n, code in enumerate(codes)
    ]
    return pytest.mark.parametrize(("check", "code"), rows)


@cases(HARMFUL)
def test_a_senders_value_in_a_sink_stops(check, code):
    assert_stops(check, code)


@cases(HARMLESS)
def test_a_lookalike_is_not_reported(check, code):
    assert found(check, code.head) == []


@cases(UNSURE)
def test_what_may_be_meant_is_left_to_the_review(check, code):
    assert_suspects(check, code)
