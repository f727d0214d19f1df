"""The request says what to charge.

The caller can then pay a cent for anything.

It leaves alone a quantity, and an amount that is compared with a stored one. It gives `info` where the payer is meant
to choose, as with a donation, and for an order's total that is only stored.

In `app/api/checkout/route.ts`:
    export async function POST(request: Request) {
      const { productId, price } = await request.json();
  -   return Response.json(await stripe.paymentIntents.create({ amount: price, currency: "eur" }));
  +   return Response.json(await stripe.paymentIntents.create({ amount: await priceOf(productId), currency: "eur" }));
    }
"""

from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, report
from gandalf.code.flow.model import SENT
from gandalf.code.flow.sinks import Arrival, value_for

_CHARGES = lazy_regex(r"(?i)(?:payment_?intents?|charges?|invoice_?items?|coupons?|razorpay\w*\.orders?)\.create")
_MAKES_A_PRICE = lazy_regex(r"(?i)(?:price|product|plan)s?\.(?:create|update)")
_ORDERS = lazy_regex(r"""(?i)(?:from\(["']|\b)(?:order|order_?item|purchase)s?(?:["']\))?\s*\.(?:insert|create)$""")
_MONEY = lazy_regex(r"(?i)price(?!_?id)|amount|total|cost|cents|fee|discount")
_PAYER_CHOOSES = lazy_regex(
    r"(?i)donat|\btip|top.?up|deposit|wallet|recharge|\bfund|contribut|pledge|pay.?what|gift|custom.?amount|credits"
    r"|balance|invoice|\bbid|budget"
)


_CHARGED = (
    # A seller who makes a price does choose it.
    value_for("unit_amount unit_amount_decimal", lambda _, site: not _MAKES_A_PRICE.search(site.inside("call").dotted)),
    value_for("amount amount_off", lambda _, site: _CHARGES.search(site.inside("call").dotted)),
)
_STORED = value_for(
    "price total amount unit_price total_price total_amount total_cents price_cents totalPrice totalAmount unitPrice",
    lambda _, site: _ORDERS.search(site.inside("call").callee.text[-200:]),
)


def _judge(file: File, arrival: Arrival) -> Harm:
    if arrival.flow.source not in SENT or not _MONEY.search(arrival.flow.field):
        return Harm.NONE
    is_a_choice = "price" not in arrival.flow.field.lower() and _PAYER_CHOOSES.search(file.path + file.plain)
    return Harm.POSSIBLE if is_a_choice or arrival.sink is _STORED else Harm.CERTAIN


_HAZARD = Hazard(
    (*_CHARGED, _STORED),
    _judge,
    lambda value: Message("{value} sets what is charged", value=value),
    Message("The caller chooses this amount, so can pay what they like."),
    Message("Take only the product's id from the request, and read its price on the server."),
    weak_tests=lazy_regex(r"[<>=]\s*(?:[\d._]+|[A-Z_]+)$|\bis(?:NaN|Finite|(?:Safe)?Integer)\("),
    takes_numbers=True,
)


@flow_check(Scope.STRIPE, Category.AUTH, Severity.CRITICAL, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
