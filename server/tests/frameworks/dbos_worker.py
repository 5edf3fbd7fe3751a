"""Charges and ships three orders with DBOS. All but the first fail to ship while the file `broken` exists.

With the argument `undo`, the failure is caught and the charge refunded. With `nested`, a child workflow ships.
"""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from dbos import DBOS, SetWorkflowID


def record(what: str, order_id: str) -> None:
    with Path("journal").open("a") as journal:
        journal.write(f"{what} {order_id}\n")


@DBOS.step()
def charge(order_id: str) -> None:
    record("charged", order_id)


@DBOS.step()
def refund(order_id: str) -> None:
    record("refunded", order_id)


@DBOS.step()
def ship(order_id: str) -> None:
    if order_id != "ord-1001" and Path("broken").exists():
        record("failed", order_id)
        raise ConnectionError("the carrier is down")
    record("shipped", order_id)


@DBOS.workflow()
def delivery(order_id: str) -> None:
    ship(order_id)


@DBOS.workflow()
def checkout(order_id: str) -> None:
    send: Callable[[str], None] = delivery if "nested" in sys.argv else ship
    charge(order_id)
    try:
        send(order_id)
    except ConnectionError:
        if "undo" in sys.argv:
            refund(order_id)
        raise


def main() -> None:
    url = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://", 1)
    DBOS(config={"name": "shop", "system_database_url": url})
    DBOS.launch()
    for order_id in ["ord-1001", "ord-1002", "ord-1003"]:
        with SetWorkflowID(f"checkout-{order_id}"):
            DBOS.start_workflow(checkout, order_id)
    threading.Event().wait()


if __name__ == "__main__":
    main()
