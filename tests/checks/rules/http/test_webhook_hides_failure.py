import pytest

from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

HIDDEN = {
    "no status": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          try {
            await handle(stripe.webhooks.constructEvent(await req.text(), signature, secret));
          } catch (error) {
            »return NextResponse.json({ error: "failed" });
          }
        }
        """,
    ),
    "status changed": snippet(
        "pages/api/webhooks.js",
        """
        export default async function handler(req, res) {
          const event = stripe.webhooks.constructEvent(await buffer(req), signature, secret);
          try {
            await handle(event);
          } catch (error) {
        -    return res.status(500).json({ error: "failed" });
        +    »return res.status(200).json({ error: "failed" });
          }
        }
        """,
    ),
    "status changed with an excuse": snippet(
        "pages/api/webhooks.js",
        """
        export default async function handler(req, res) {
          const event = stripe.webhooks.constructEvent(await buffer(req), signature, secret);
          try {
            await handle(event);
          } catch (error) {
        -    return res.status(500).end();
        +    »return res.status(200).end(); // so that it is not retried
          }
        }
        """,
    ),
    "error that is returned": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const { error } = await save(stripe.webhooks.constructEvent(await req.text(), signature, secret));
          »if (error) return NextResponse.json({ error: error.message });
        }
        """,
    ),
    "awaited reply": snippet(
        "src/routes/webhooks.ts",
        """
        export async function receive(request, reply) {
          try {
            await handle(stripe.webhooks.constructEvent(request.body, signature, secret));
          } catch (error) {
            »await reply.send({ received: true });
          }
        }
        """,
    ),
    "only logged": snippet(
        "app/api/stripe/route.ts",
        """
        export async function POST(req) {
          const event = stripe.webhooks.constructEvent(await req.text(), signature, secret);
          try {
            switch (event.type) {
              case "invoice.paid": await renew(event);
            }
          »} catch (error) {
            console.error(error);
          }
          return Response.json({ received: true });
        }
        """,
    ),
    "delegated and only logged": snippet(
        "app/api/stripe/route.ts",
        """
        export async function POST(req) {
          const event = stripe.webhooks.constructEvent(await req.text(), signature, secret);
          try {
            await handleEvent(event);
          »} catch (error) {
            logger.error(error);
          }
          return Response.json({ received: true });
        }
        """,
    ),
    "Django": snippet(
        "billing/views.py",
        """
        def webhook(request):
            try:
                handle(stripe.Webhook.construct_event(request.body, signature, secret))
            except Exception:
                »return HttpResponse(status=200)
        """,
    ),
    "Flask": snippet(
        "billing.py",
        """
        def webhook():
            try:
                handle(stripe.Webhook.construct_event(request.data, signature, secret))
            except Exception as error:
                »return jsonify(error=str(error))
        """,
    ),
    "FastAPI": snippet(
        "app/billing.py",
        """
        @router.post("/webhook")
        async def webhook(request: Request):
            try:
                handle(stripe.Webhook.construct_event(await request.body(), signature, secret))
            except Exception as error:
                »return {"status": "error"}
        """,
    ),
}
REPORTED = {
    "queued for another try": snippet(
        "app/api/webhooks/stripe/route.ts",
        """
        export async function POST(request) {
          const event = stripe.webhooks.constructEvent(await request.text(), signature, secret);
          try { await handle(event); } catch { await queue.add(event); return Response.json({}, { status: 202 }); }
          return Response.json({});
        }
        """,
    ),
    "400": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          try {
            await handle(stripe.webhooks.constructEvent(await req.text(), signature, secret));
          } catch (error) {
            return new Response("failed", { status: 400 });
          }
        }
        """,
    ),
    "status set before": snippet(
        "pages/api/webhooks.js",
        """
        export default async function handler(req, res) {
          try {
            await handle(stripe.webhooks.constructEvent(req.body, signature, secret));
          } catch (error) {
            res.statusCode = 500;
            res.end();
          }
        }
        """,
    ),
    "duplicate event": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          try {
            await record(stripe.webhooks.constructEvent(await req.text(), signature, secret));
          } catch (error) {
            if (error.code === "P2002") return Response.json({ duplicate: true });
            throw error;
          }
        }
        """,
    ),
    "duplicate event in Python": snippet(
        "billing/views.py",
        """
        def webhook(request):
            event = stripe.Webhook.construct_event(request.body, signature, secret)
            try:
                record(event)
            except IntegrityError:
                return HttpResponse(status=200)
        """,
    ),
    "a receipt may fail": snippet(
        "app/api/webhook/route.ts",
        """
        export async function POST(req) {
          const event = stripe.webhooks.constructEvent(await req.text(), signature, secret);
          try {
            await sendReceipt(event);
          } catch (error) {
            console.error(error);
          }
          return Response.json({ received: true });
        }
        """,
    ),
    "Flask tuple": snippet(
        "billing.py",
        """
        def webhook():
            try:
                handle(stripe.Webhook.construct_event(request.data, signature, secret))
            except Exception:
                return jsonify(error="failed"), 400
        """,
    ),
    "another route of the same file": snippet(
        "server.js",
        """
        app.post("/webhook", (req, res) => res.json(stripe.webhooks.constructEvent(req.body, signature, secret)));
        app.get("/plans", async (req, res) => {
          try {
            res.json(await plans());
          } catch {
            res.json([]);
          }
        });
        """,
    ),
}


@each(HIDDEN)
def test_a_failure_answered_with_success_stops(code):
    assert_stops("webhook_hides_failure", code)


@each(REPORTED)
def test_a_failure_that_is_reported_or_expected_passes(code):
    assert_passes("webhook_hides_failure", code)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("no status", '{ error: "failed" }, { status: 500 })'),
        ("status changed", "res.status(500)"),
        ("Django", "HttpResponse(status=500)"),
    ],
)
def test_the_correction_answers_500(name, answer):
    assert answer in corrected("webhook_hides_failure", HIDDEN[name])
