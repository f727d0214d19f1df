"""Small changes in which the checks find nothing, and ways to read what the model was sent."""

import re

from tests.support.model import finding

PATH = "shop/orders.py"
BEFORE = '''\
from shop.stock import reserve

RATE = 20


def total(order):
    """The price that the customer pays."""
    check_quantities(order)  # refuses a negative quantity
    net = sum(line.price * line.quantity for line in order.lines)
    return net + net * RATE // 100


def label(order):
    name = order.customer.name
    street = order.customer.street
    town = order.customer.town
    return [name, street, town]
'''
FAULT, FAULT_LINE = "return net - net * RATE // 100", 10
BASE = {PATH: BEFORE, "shop/stock.py": "def reserve(item):\n    return item.hold()\n"}
HEAD = {PATH: BEFORE.replace("net + net", "net - net")}


def wrong_sign(evidence=FAULT, file=PATH, **fields):
    usual = {"title": "The tax is subtracted", "category": "Quality", "line": FAULT_LINE}
    return finding(file, evidence, **usual | fields)


def many_files(count, rows=100):
    """About 60 bytes a row, each unlike any other."""
    return {
        f"lib/part{number // 10}/file{number}.rb": "".join(
            f"puts 'row {row:05} of file {number:04}, which is long enough to count'\n" for row in range(rows)
        )
        for number in range(count)
    }


def paths_in(request):
    return re.findall(r"^File: (.+?) \(", request.opening, re.MULTILINE)


def added_rows(requests):
    return [row for request in requests for row in re.findall(r"^\d*\+ (.*)", request.opening, re.MULTILINE)]


def causes(report):
    """Why files went unreviewed, in one text."""
    return " ".join({file.reason for file in report.files if file.review == "unreviewed"})


def by_model(report):
    return [each for each in report.findings if each.source == "model"]
