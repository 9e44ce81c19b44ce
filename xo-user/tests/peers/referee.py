# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Has `xo-user gtp` play itself under OpenSpiel's mnk rules, and prints how the games ended.

Fails if the two ever differ on the side to move, the legal moves or the result.
"""

import json
import subprocess
import sys
from collections import Counter

import pyspiel  # type: ignore[import-not-found]

RULES = [(3, 3), (4, 3), (4, 4), (5, 4), (6, 4), (7, 5), (8, 5), (8, 8)]
SCORES = {1.0: "B+1", -1.0: "W+1", 0.0: "0"}


def ask(engine: subprocess.Popen[str], command: str) -> str:
    assert engine.stdin and engine.stdout
    print(command, file=engine.stdin, flush=True)
    reply: str = engine.stdout.readline()
    assert reply.startswith("=") and engine.stdout.readline() == "\n", (command, reply)
    return reply[1:].strip()


def play(engine: subprocess.Popen[str], size: int, goal: int) -> str:
    names = [f"{'ABCDEFGH'[a % size]}{a // size + 1}" for a in range(size * size)]
    state = pyspiel.load_game(f"mnk(m={size},n={size},k={goal})").new_initial_state()
    ask(engine, f"boardsize {size}")
    ask(engine, f"kxo-goal {goal}")
    while True:
        legal = [names[action] for action in state.legal_actions()]
        assert ask(engine, "gogui-rules_legal_moves").split() == legal, state
        if state.is_terminal():
            score = ask(engine, "final_score")
            assert score == SCORES[state.returns()[0]], state
            return score
        color = ["black", "white"][state.current_player()]
        assert ask(engine, "gogui-rules_side_to_move") == color, state
        move = ask(engine, f"genmove {color}")
        assert move in legal, state
        state.apply_action(names.index(move))


def main() -> None:
    scores: Counter[str] = Counter()
    for name, games in [("random", 10), ("mcts", 1), ("uct", 1), ("negamax", 1)]:
        options = f"gtp --engine {name} --iterations 100 --depth 2 --seed 1".split()
        with subprocess.Popen(
            [sys.argv[1], *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as engine:
            scores.update(play(engine, size, goal) for size, goal in RULES * games)
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
