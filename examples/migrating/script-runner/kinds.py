"""Logs in two ways, and returns a value of the kind that params name."""

import logging


def handler(args: dict[str, str]) -> object:
    kind = args.get("kind", "text")
    print("asked for", kind)
    logging.getLogger(__name__).warning("stock is low")
    return {"text": "seven", "number": 7, "list": [1, 2, 4], "object": {"total": 7}}[kind]
