"""Writes the tables of a made-up shop, and whether customers will order again, to a folder.

python make_shop.py shop/
"""

import argparse
import csv
import datetime
import random
from collections.abc import Iterable
from pathlib import Path

CUSTOMERS, PRODUCTS, DAYS = 600, 120, 720
KINDS = "books", "games", "garden", "kitchen"
LOOK_AHEAD = 60  # days


def date(day: int) -> str:
    return str(datetime.date(2022, 1, 1) + datetime.timedelta(day))


def write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)

    products = [(i, KINDS[i % len(KINDS)], rng.randrange(5, 80)) for i in range(PRODUCTS)]
    customers, orders, days_of = [], [], {}
    for number in range(CUSTOMERS):
        # Each has a favourite kind of product, and orders every few weeks until they leave.
        name, taste = f"c{number}", rng.randrange(len(KINDS))
        joins, leaves = rng.randrange(200), rng.randrange(200, DAYS + 150)
        customers.append((name, rng.randrange(18, 80), KINDS[taste]))
        days_of[name] = [day for day in range(joins, min(leaves, DAYS)) if rng.random() < 1 / 25]
        for day in days_of[name]:
            product = rng.choice(products[taste :: len(KINDS)] if rng.random() < 0.7 else products)
            orders.append((date(day), name, product[0], rng.randrange(1, 4)))

    write(folder / "customers.csv", "customer_id,age,segment", customers)
    write(folder / "products.csv", "product_id,kind,price", products)
    numbered = ((number, *order) for number, order in enumerate(sorted(orders)))
    write(folder / "orders.csv", "order_id,date,customer_id,product_id,quantity", numbered)
    for task, days in ("train", range(300, 541, LOOK_AHEAD)), ("test", [DAYS - LOOK_AHEAD - 1]):
        rows = (
            (name, date(now), int(any(now < day <= now + LOOK_AHEAD for day in days_of[name])))
            for now in days
            for name in days_of
        )
        write(folder / f"{task}.csv", "customer_id,date,returns", rows)


if __name__ == "__main__":
    main()
