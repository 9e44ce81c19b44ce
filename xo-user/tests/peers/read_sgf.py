# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Prints, as JSON, what sgfmill finds in the SGF files named on the command line."""

import json
import sys
from pathlib import Path

from sgfmill import common, sgf  # type: ignore[import-untyped]


def describe(path: Path) -> dict[str, object]:
    game = sgf.Sgf_game.from_bytes(path.read_bytes())
    points = [node.get_move()[1] for node in game.get_main_sequence()[1:]]
    return {
        "size": game.get_size(),
        "black": game.get_player_name("b"),
        "result": game.get_root().get("RE"),
        "moves": [common.format_vertex(point) for point in points],
    }


if __name__ == "__main__":
    print(json.dumps([describe(Path(name)) for name in sys.argv[1:]]))
