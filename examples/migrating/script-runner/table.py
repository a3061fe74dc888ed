"""Imports a package, and takes its input from a workflow engine's nested params."""

from typing import Any

import pandas as pd


def main(args: dict[str, Any]) -> object:
    frame = pd.DataFrame(args["params"]["rows"])
    return frame.groupby("team")["points"].sum().to_dict()
