from tests.support.snippets import assert_passes, assert_stops, each, snippet

UNVERIFIED = {
    "route handler": snippet(
        "app/api/stripe/route.ts",
        """
        export async function POST(request: Request) {
          »const event = await request.json();
          if (event.type === "checkout.session.completed") await fulfil(event.data.object);
          return Response.json({ received: true });
        }
        """,
    ),
    "verified only in a comment": snippet(
        "app/api/webhooks/stripe/route.ts",
        """
        export async function POST(req: Request) {
          »const body = await req.text();
          const signature = req.headers.get("stripe-signature");
          // const event = stripe.webhooks.constructEvent(body, signature, secret);
          const event = JSON.parse(body);
          switch (event.type) {
            case "invoice.paid": await renew(event);
          }
        }
        """,
    ),
    "verification replaced": snippet(
        "pages/api/webhooks.ts",
        """
        export default async function handler(req, res) {
          const raw = await buffer(req);
        -  const event = stripe.webhooks.constructEvent(raw, req.headers["stripe-signature"], secret);
        +  »const event = JSON.parse(raw.toString());
          await handle(event);
          res.json({ received: true });
        }
        """,
    ),
    "signature only required to be present": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const signature = req.headers.get("stripe-signature");
          if (!signature || signature === "") return new Response(null, { status: 400 });
          »const event = await req.json();
          if (event.type === "invoice.paid") await renew(event);
        }
        """,
    ),
    "Express": snippet(
        "server.js",
        """
        app.post("/login", async (req, res) => res.json(await verifyPassword(req.body)));
        app.post("/webhook", (req, res) => {
          »const event = req.body;
          if (event.type === "payment_intent.succeeded") ship(event);
          res.sendStatus(200);
        });
        """,
    ),
    "body destructured": snippet(
        "pages/api/stripe-hook.js",
        """
        export default async function handler(req, res) {
          »const { body } = req;
          if (body.type === "checkout.session.completed") await fulfil(body);
        }
        """,
    ),
    "handlers by name": snippet(
        "app/api/billing/route.ts",
        """
        const handlers = { "invoice.paid": renew, "customer.subscription.deleted": cancel };
        export async function POST(req) {
          »const event = await req.json();
          await handlers[event.type](event);
        }
        """,
    ),
    "Clerk": snippet(
        "app/api/webhooks/clerk/route.ts",
        """
        export async function POST(req) {
          »const { type, data } = await req.json();
          if (type === "user.deleted") await removeUser(data.id);
        }
        """,
    ),
    "an unrelated verified flag": snippet(
        "app/api/webhooks/route.ts",
        """
        export async function POST(req) {
          »const event = await req.json();
          if (event.type === "invoice.paid") await sendVerificationEmail(event.data.object.customer_email);
        }
        """,
    ),
    "edge function": snippet(
        "supabase/functions/stripe-webhook/index.ts",
        """
        Deno.serve(async (req) => {
          »const event = await req.json();
          if (event.type === "invoice.paid") await renew(event);
        });
        """,
    ),
    "unsigned when the secret is unset": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const body = await req.text();
          let event;
          if (secret) event = stripe.webhooks.constructEvent(body, signature, secret);
          »else event = JSON.parse(body);
        }
        """,
    ),
    "unsigned when verification fails": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const body = await req.text();
          let event;
          try {
            event = stripe.webhooks.constructEvent(body, signature, secret);
          } catch {
            »event = JSON.parse(body);
          }
        }
        """,
    ),
    "unsigned unless verified later": snippet(
        "routes/webhook.js",
        """
        app.post("/webhook", (request, response) => {
          »let event = request.body;
          if (endpointSecret) {
            event = stripe.webhooks.constructEvent(request.body, signature, endpointSecret);
          }
          handle(event);
        });
        """,
    ),
    "Django": snippet(
        "billing/views.py",
        """
        def stripe_webhook(request):
            »event = stripe.Event.construct_from(json.loads(request.body), stripe.api_key)
            if event.type == "invoice.paid":
                renew(event)
        """,
    ),
    "FastAPI with a database": snippet(
        "app/billing.py",
        """
        @router.post("/stripe/webhook")
        async def receive(request: Request, db=Depends(get_db)):
            »event = await request.json()
            if event["type"] == "checkout.session.completed":
                fulfil(db, event)
        """,
    ),
}
VERIFIED = {
    "by the SDK": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const event = stripe.webhooks.constructEvent(await req.text(), req.headers.get("stripe-signature"), secret);
          if (event.type === "invoice.paid") await renew(event);
        }
        """,
    ),
    "by a digest": snippet(
        "app/api/webhooks/lemon/route.ts",
        """
        export async function POST(req) {
          const body = await req.text();
          if (createHmac("sha256", key).update(body).digest("hex") !== req.headers.get("x-signature")) return refuse();
          if (JSON.parse(body).meta.event_name === "order_created") await ship(body);
        }
        """,
    ),
    "by Svix": snippet(
        "app/api/webhooks/clerk/route.ts",
        """
        export async function POST(req) {
          const event = new Webhook(secret).verify(await req.text(), headers);
          if (event.type === "user.deleted") await removeUser(event);
        }
        """,
    ),
    "by a shared secret": snippet(
        "pages/api/webhooks/cms.ts",
        """
        export default function handler(req, res) {
          if (req.query.token !== process.env.CMS_TOKEN) return res.status(401).end();
          if (req.body.type === "publish") rebuild();
        }
        """,
    ),
    "by a helper elsewhere": snippet(
        "app/api/webhook/route.ts",
        """
        import { readEvent } from "./read";
        export async function POST(req) {
          const event = readEvent(await req.text(), req);
          if (event.type === "invoice.paid") await renew(event);
        }
        """,
        {"app/api/webhook/read.ts": "export const readEvent = (a, b) => stripe.webhooks.constructEvent(a, b);\n"},
    ),
    "by middleware": snippet(
        "routes/webhook.js",
        """
        router.post("/webhook", verifyStripeSignature, (req, res) => {
          if (req.body.type === "invoice.paid") renew(req.body);
        });
        """,
    ),
    "by fetching the event again": snippet(
        "routes/webhook.js",
        """
        router.post("/webhook", async (req, res) => {
          const event = await stripe.events.retrieve(req.body.id);
          if (event.type === "invoice.paid") renew(event);
        });
        """,
    ),
    "by a dependency": snippet(
        "app/webhooks.py",
        """
        @router.post("/webhook", dependencies=[Depends(check_signature)])
        async def receive(request: Request):
            if (await request.json())["type"] == "invoice.paid":
                renew()
        """,
    ),
    "unsigned only in development": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const body = await req.text();
          const event = isDev ? JSON.parse(body) : stripe.webhooks.constructEvent(body, signature, secret);
        }
        """,
    ),
    "users manage their webhooks": snippet(
        "app/api/webhooks/route.ts",
        """
        export async function POST(req) {
          const session = await getServerSession();
          const body = await req.json();
          if (body.type === "slack") await save(session.user, body);
        }
        """,
    ),
    "checkout is no webhook": snippet(
        "app/api/stripe/checkout/route.ts",
        """
        export const POST = async (req) => Response.json(await stripe.checkout.sessions.create(await req.json()));
        """,
    ),
    "handler of an event verified elsewhere": snippet(
        "lib/stripe/webhook.ts",
        """
        export async function handle(event) {
          if (event.type === "invoice.paid") await renew(event);
        }
        """,
    ),
}


@each(UNVERIFIED)
def test_a_webhook_that_is_not_verified_stops(code):
    assert_stops("unverified_webhook", code)


@each(VERIFIED)
def test_a_webhook_that_is_verified_passes(code):
    assert_passes("unverified_webhook", code)
