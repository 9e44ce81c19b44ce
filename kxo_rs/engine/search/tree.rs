// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The tree that both Monte Carlo searches grow, in a flat arena.
//!
//! A node's children lie side by side, so choosing among them reads memory in order. They are
//! added one at a time, and move to a block of twice the size when theirs is full. Most nodes
//! never get more than one or two, so the arena lasts as long on a big board as on a small one.

use super::super::{Cell, Rules};
use super::board::MAX_CELLS;
use super::playout::{opposite, Points, LOST, WON};
use super::ucb;

/// Where the root is in the arena.
pub(super) const ROOT: usize = 0;

/// Room for one position in the tree of a Monte Carlo search.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// The moves that have no child yet.
    pub(super) untried: u64,
    /// The sum of the results, for the side that played `cell`.
    points: u64,
    pub(super) visits: u32,
    first_child: u32,
    /// The mean result and `1 / sqrt(visits)`, with 15 bits after the point. They change once a
    /// visit, but are read whenever a sibling is visited.
    mean: u16,
    doubt: u16,
    children: u8,
    /// The move that leads here.
    pub(super) cell: Cell,
    /// The worst and the best that perfect play can bring the side to move.
    pub(super) lower: Points,
    pub(super) upper: Points,
}

impl Node {
    #[inline]
    pub(super) const fn new(cell: Cell, untried: u64, [lower, upper]: [Points; 2]) -> Self {
        Self {
            untried,
            points: 0,
            visits: 0,
            first_child: 0,
            mean: 0,
            doubt: 0,
            children: 0,
            cell,
            lower,
            upper,
        }
    }

    #[inline]
    pub(super) fn is_solved(&self) -> bool {
        self.lower == self.upper
    }

    /// Whether the move that leads here has done better than `points` on average.
    pub(super) fn averages_over(&self, points: Points) -> bool {
        self.points > u64::from(self.visits) * u64::from(points)
    }

    /// Counts a visit that ended with this result for the side to move.
    #[inline]
    pub(super) fn record(&mut self, result: Points) {
        self.visits += 1;
        self.points += u64::from(opposite(result));
        self.mean = ((self.points << 14) / u64::from(self.visits)) as u16;
        self.doubt = (ucb::inv_sqrt(self.visits) / 2) as u16;
    }

    /// The UCT sum, with 31 bits after the point. `boldness` is `c * sqrt(ln N)` in fixed point.
    #[inline]
    fn priority(&self, boldness: u32) -> u64 {
        (u64::from(self.mean) << ucb::FRACTION_BITS) + u64::from(self.doubt) * u64::from(boldness)
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::new(Cell::from_bit(0), 0, [LOST, WON])
    }
}

/// The nodes from the root to where an iteration has got.
pub(super) type Path = [u32; MAX_CELLS + 1];

pub(super) struct Tree<'m> {
    nodes: &'m mut [Node],
    /// How many of `nodes` are given out. The others hold anything.
    len: usize,
}

impl<'m> Tree<'m> {
    /// A tree of one node; `None` if there is no room even for that.
    pub(super) fn new(nodes: &'m mut [Node], root: Node) -> Option<Self> {
        *nodes.get_mut(ROOT)? = root;
        Some(Self { nodes, len: 1 })
    }

    #[inline]
    pub(super) fn children(&self, parent: usize) -> &[Node] {
        let parent = &self.nodes[parent];
        &self.nodes[parent.first_child as usize..][..usize::from(parent.children)]
    }

    /// Makes sure that `parent` has room for one more child. Fails if the arena is full.
    #[inline]
    pub(super) fn reserve(&mut self, parent: usize) -> bool {
        let node = &self.nodes[parent];
        let (first, count) = (node.first_child as usize, usize::from(node.children));
        if count != 0 && !count.is_power_of_two() {
            return true;
        }
        let end = self.len + (2 * count).max(1);
        if end > self.nodes.len().min(u32::MAX as usize) {
            return false;
        }
        self.nodes.copy_within(first..first + count, self.len);
        self.nodes[parent].first_child = self.len as u32;
        self.len = end;
        true
    }

    /// Puts `child` in the room that was reserved, and says where that is.
    #[inline]
    pub(super) fn add(&mut self, parent: usize, child: Node) -> usize {
        let parent = &mut self.nodes[parent];
        let index = parent.first_child as usize + usize::from(parent.children);
        parent.children += 1;
        parent.untried &= !(1 << child.cell.bit());
        self.nodes[index] = child;
        index
    }

    /// The child with the greatest UCT sum among those that are `open`. `c` is in fixed point.
    #[inline]
    pub(super) fn select(
        &self,
        parent: usize,
        c: u32,
        open: impl Fn(&Node) -> bool,
    ) -> Option<usize> {
        let node = &self.nodes[parent];
        let boldness = ucb::product(c, ucb::sqrt_ln(node.visits));
        // With its place in the low bits of its priority, the best child is a plain maximum,
        // which takes no branch. Places count from 1, which leaves 0 for none.
        let mut best = 0;
        for (place, child) in (1..).zip(self.children(parent)) {
            let key = child.priority(boldness) << 8 | place;
            best = best.max(if open(child) { key } else { 0 });
        }
        let place = (best as usize & 0xff).checked_sub(1)?;
        Some(node.first_child as usize + place)
    }
}

impl core::ops::Index<usize> for Tree<'_> {
    type Output = Node;

    #[inline]
    fn index(&self, index: usize) -> &Node {
        &self.nodes[index]
    }
}

impl core::ops::IndexMut<usize> for Tree<'_> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Node {
        &mut self.nodes[index]
    }
}

/// How many iterations make one slice. A playout's length goes with the board's area.
pub(super) fn iterations_per_step(rules: Rules) -> u32 {
    16_384 / u32::from(rules.size()).pow(2)
}
