"""What the migration from formats 1 and 2 can do with no problem. `search/migration.py` has the rest."""

import json
import re
import sqlite3
from collections import Counter
from typing import Any

from codegym.tape.keys import IMPORTED, digest, marks_key, tree_key

UNPLACED = "format 2/"
"""Begins a `meta` row for each older tape within this one, whose replies are found by their prompts."""


def upgrade(database: sqlite3.Connection) -> str:
    """Within the caller's transaction. Gives the tape an id that all its copies get too."""

    def taken(table: str, condition: str) -> list[tuple[str, Any]]:
        rows = database.execute(f"SELECT key, value FROM {table} WHERE {condition} ORDER BY rowid").fetchall()
        database.execute(f"DELETE FROM {table} WHERE {condition}")
        return [(key, json.loads(value)) for key, value in rows]

    def put(table: str, key: str, value: object) -> None:
        database.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (key, json.dumps(value)))

    name = digest(database.execute("SELECT * FROM replies ORDER BY key").fetchall())
    try:
        counts = Counter[str]()
        for key, row in taken("replies", f"key LIKE '{IMPORTED}%'"):
            label, rest = key.removeprefix(IMPORTED).split("/", 1)
            problem, entry_point, index = rest.rsplit("/", 2)
            tree, pool = tree_key(problem, entry_point), digest("imported", label, problem)
            put("replies", reply := f"{IMPORTED}{tree}/{pool}/{index}", row.pop("reply"))
            put(
                "trees",
                f"{tree}/node/{pool}/0/{index}",
                {"id": f"{IMPORTED}{pool}/{index}", "replies": [reply]} | row,
            )
            put(
                "trees",
                f"{tree}/pool/{pool}",
                {"parent": "", "operator": "expand", "model": label, "name": pool},
            )
            counts[label] += 1

        for key, row in taken("meta", "key LIKE 'model%' OR key = 'settings'"):
            if key == "settings":
                kept = {name: value for name, value in row.items() if not name.endswith("_version")}
                put("meta", key, {"top_p": None} | kept)
                continue
            short = re.sub(r"^(openai|local):| \(\w+\)$", "", row["name"]).rstrip("/").rpartition("/")[2]
            card = {"label": re.sub(r"[\s,=~+]+", "-", short) or "model", "price": None} | row
            if size := card.get("imported"):
                card |= {
                    "imported": counts[card["label"]],
                    "shape": f"expand={size}",
                    "largest": f"expand={size}",
                }
            put("meta", f"model/{card['label']}", card)
            if card.get("prompted", True):
                put("meta", UNPLACED + name, True)

        for key, mark in taken(
            "complete", "true"
        ):  # without its stamps, a mark is checked before it is believed
            put("complete", f"{marks_key(mark['problem'])}/{digest(key)}", mark)
    except (TypeError, KeyError, AttributeError) as error:
        raise ValueError(f"a row lacks {error}") from error
    return name
