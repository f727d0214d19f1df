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
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, report
from gandalf.code.flow.model import SENT
from gandalf.code.flow.sinks import Arrival, value_for
from gandalf.code.node import NOTHING

_CHARGES = lazy_regex(r"(?i)(?:payment_?intents?|charges?|invoice_?items?|coupons?|razorpay\w*\.orders?)\.create")
_MAKES_A_PRICE = lazy_regex(r"(?i)(?:price|product|plan)s?\.(?:create|update)")
_ORDERS = lazy_regex(r"""(?i)(?:from\(["']|\b)(?:order|order_?item|purchase)s?(?:["']\))?\s*\.(?:insert|create)$""")
_MONEY = lazy_regex(r"(?i)price(?!_?id)|amount|total|cost|cents|fee|discount")
_PAYER_CHOOSES = lazy_regex(
    r"(?i)donat|\btip|top.?up|deposit|wallet|recharge|\bfund|contribut|pledge|pay.?what|gift|custom.?amount|credits"
    r"|balance|invoice|\bbid|budget"
)


def _call_given(file: File, entry: Node) -> Node:
    """The call that an entry is written in, or that its object's variable is passed to."""
    name = entry.inside("variable_declarator", "assignment").first
    if not name or entry.inside("call"):
        return entry.inside("call")
    uses = (each.inside("call") for each in file.uses(name.text, name.function) if each.start > entry.end)
    return next((call for call in uses if call.name == "create"), NOTHING)


def _is_a_charge(file: File, entry: Node) -> bool:
    """One that is nested, as in `metadata`, charges nothing."""
    is_nested = entry.parent.parent.type in ("pair", "keyword_argument")
    return not is_nested and bool(_CHARGES.search(_call_given(file, entry).dotted))


_CHARGED = (
    # A seller who makes a price does choose it.
    value_for(
        "unit_amount unit_amount_decimal", lambda file, site: not _MAKES_A_PRICE.search(_call_given(file, site).dotted)
    ),
    value_for("amount amount_off", _is_a_charge),
)
_STORED = value_for(
    "price total amount unit_price total_price total_amount total_cents price_cents totalPrice totalAmount unitPrice",
    lambda file, site: _ORDERS.search(_call_given(file, site).callee.text[-200:]),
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


@flow_check(Scope.STRIPE, Category.INJECTION, Severity.CRITICAL, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
