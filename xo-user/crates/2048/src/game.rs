// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The game, which joins the board and the players.

use std::sync::atomic::AtomicBool;

use kxo_core::engine::Rng;

use crate::board::{Board, Direction};
use crate::players::{Advice, Deal, Mover};

/// A game in progress. Its tiles depend only on its seed and the moves played.
#[derive(Clone, Debug)]
pub struct Game {
    seed: u64,
    dice: Rng,
    board: Board,
    moves: u32,
    score: u32,
}

impl Game {
    /// A board with two tiles.
    pub fn new(seed: u64) -> Self {
        let mut game = Self {
            seed,
            dice: Rng::new(seed),
            board: Board::default(),
            moves: 0,
            score: 0,
        };
        game.deal();
        game.deal();
        game
    }

    /// Plays a move and adds a tile. An illegal move changes nothing and returns `false`.
    pub fn play(&mut self, direction: Direction) -> bool {
        let Some(slid) = self.board.slide(direction) else {
            return false;
        };
        self.score += self.board.points(direction);
        self.moves += 1;
        self.board = slid;
        self.deal();
        true
    }

    /// Asks `mover` about the next move. It gets dice of its own, so it cannot foresee a tile.
    pub fn consult(&self, mover: Mover, cancel: &AtomicBool) -> Option<Advice> {
        let rng = Rng::new(Rng::mix(&[self.seed, self.moves.into()]));
        mover.advise(self.board, rng, cancel)
    }

    pub fn is_over(&self) -> bool {
        self.board.moves().next().is_none()
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn board(&self) -> Board {
        self.board
    }

    pub fn moves(&self) -> u32 {
        self.moves
    }

    pub fn score(&self) -> u32 {
        self.score
    }

    fn deal(&mut self) {
        self.board = Deal::random(self.board, &mut self.dice).onto(self.board);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::players::{Budget, Strategy};

    fn sum(game: &Game) -> u32 {
        game.board.tiles().iter().sum()
    }

    #[test]
    fn a_game_starts_with_two_tiles() {
        for seed in 0..100 {
            let tiles = Game::new(seed).board.tiles();
            assert_eq!(tiles.iter().filter(|&&tile| tile != 0).count(), 2);
        }
    }

    #[test]
    fn an_illegal_move_costs_neither_a_move_nor_a_throw_of_the_dice() {
        let mut game = Game::new(1);
        game.board = Board::of(&[[2, 4, 0, 0]]);
        let mut twin = game.clone();
        assert!(!game.play(Direction::Left));
        assert!(game.play(Direction::Down) && twin.play(Direction::Down));
        assert_eq!((game.board, game.moves), (twin.board, 1));
    }

    #[test]
    fn the_score_is_what_it_took_to_build_the_tiles() {
        let mover = Mover {
            strategy: Strategy::Random,
            budget: Budget::Iterations(1),
        };
        let mut game = Game::new(3);
        // Building 2^r from 2s scores (r - 1) * 2^r. A dealt 4 comes for nothing.
        let cost = |game: &Game| -> u32 {
            let tiles = game.board.tiles().into_iter().filter(|&tile| tile != 0);
            tiles.map(|tile| (tile.ilog2() - 1) * tile).sum()
        };
        let mut gifts = cost(&game);
        while let Some(advice) = game.consult(mover, &AtomicBool::new(false)) {
            let before = sum(&game);
            assert!(game.play(advice.best));
            gifts += if sum(&game) == before + 4 { 4 } else { 0 };
        }
        assert!(game.is_over());
        assert_eq!(game.score, cost(&game) - gifts);
    }
}
