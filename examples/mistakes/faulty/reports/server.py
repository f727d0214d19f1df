"""Serves the sales figures, on the office network."""

import sqlite3

from flask import Flask, request

app = Flask(__name__)


@app.get("/count")
def count():
    status = request.args["status"]
    with sqlite3.connect("orders.db") as database:
        rows = database.execute(f"select count(*) from orders where status = '{status}'")
        return {"count": rows.fetchone()[0]}
