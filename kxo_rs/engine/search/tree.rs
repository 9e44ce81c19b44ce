// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The tree that both Monte Carlo searches grow, in a flat arena.
//!
//! A node's children lie side by side, so choosing among them reads memory in order. They are
//! added one at a time, and move to a bigger block when theirs is full. Most nodes
//! never get more than one or two, so the arena lasts as long on a big board as on a small one.

use super::super::{Cell, Rules};
use super::board::MAX_CELLS;
use super::playout::{opposite, Points, LOST, WON};
use super::ucb;

/// Where the root is in the arena.
pub(super) const ROOT: usize = 0;

/// The most visits that a node can count: its points must fit 32 bits.
pub(super) const MAX_VISITS: u32 = u32::MAX / WON as u32;

/// Below this many visits a node's best child changes too often to be worth remembering.
const WELL_VISITED: u32 = 2048;

// Choosing a child is the inner loop, so the UCT sum is laid out to take one multiplication and one
// addition, and to carry the child's place among its siblings in its low bits. The best child is
// then a plain maximum, which takes no branch.
const PLACE_BITS: u32 = 6;
const INV_SQRT_BITS: u32 = 14;
const SQRT_LN_BITS: u32 = 11;
const PLACE_MASK: u32 = (1 << PLACE_BITS) - 1;

/// Room for one position in the tree of a Monte Carlo search.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))] // No node straddles two cache lines.
pub struct Node {
    /// The moves that have no child yet.
    pub(super) untried: u64,
    /// The sum of the results, for the side that played `cell`.
    points: u32,
    pub(super) visits: u32,
    first_child: u32,
    /// The mean result, from 0 to 1, above the node's place among its siblings.
    mean_and_place: u32,
    /// `1 / sqrt(visits)`, for when the node is a child.
    inv_sqrt_visits: u16,
    /// `c * sqrt(ln visits)`, for when the node is a parent.
    c_sqrt_ln_visits: u16,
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
            mean_and_place: 0,
            inv_sqrt_visits: 0,
            c_sqrt_ln_visits: 0,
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
        self.points > self.visits * u32::from(points)
    }

    /// Counts a visit that ended with this result for the side to move.
    #[inline(always)]
    pub(super) fn record(&mut self, result: Points, c: u32) {
        self.count_visit(c);
        self.add_result(result);
    }

    /// The half of [`record`](Self::record) that needs no result. `c` is the weight of exploration,
    /// in fixed point and under 4.
    #[inline(always)]
    pub(super) fn count_visit(&mut self, c: u32) {
        // Searches stop at `MAX_VISITS`, so neither this count nor the points can wrap.
        self.visits = self.visits.wrapping_add(1);
        let keep = |bits: u32, number: u32| (number >> (ucb::FRACTION_BITS - bits)) as u16;
        self.inv_sqrt_visits = keep(INV_SQRT_BITS, ucb::inv_sqrt(self.visits));
        self.c_sqrt_ln_visits = keep(SQRT_LN_BITS, ucb::product(c, ucb::sqrt_ln(self.visits)));
    }

    /// The other half: the result, for the side to move, of the visit that was counted last.
    #[inline(always)]
    pub(super) fn add_result(&mut self, result: Points) {
        self.points = self.points.wrapping_add(opposite(result).into());
        let scaled_points = u64::from(self.points) << (INV_SQRT_BITS + SQRT_LN_BITS - 1);
        let mean = scaled_points.checked_div(self.visits.into()).unwrap_or(0) as u32;
        self.mean_and_place = (mean << PLACE_BITS) | (self.mean_and_place & PLACE_MASK);
    }

    /// `mean + c * sqrt(ln N / n)` for a child, with 31 bits after the point, of which the lowest
    /// are the child's place. It is under 2^37.
    #[inline]
    fn uct_sum(&self, child: &Self) -> i64 {
        let factor = i64::from(self.c_sqrt_ln_visits) << PLACE_BITS;
        i64::from(child.mean_and_place) + i64::from(child.inv_sqrt_visits) * factor
    }

    /// Where the child with this UCT sum is in the arena. A negative sum stands for no child.
    #[inline]
    fn child_with_sum(&self, sum: i64) -> Option<usize> {
        (sum >= 0).then(|| self.first_child as usize + (sum as u32 & PLACE_MASK) as usize)
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::new(Cell::from_bit(0), 0, [LOST, WON])
    }
}

/// The nodes from the root to where an iteration has got.
pub(super) type Path = [u32; MAX_CELLS + 1];

/// A choice among one node's children, kept so that the next one may need no comparing.
#[derive(Clone, Copy, Default)]
pub(super) struct LastChoice {
    parent: usize,
    child: usize,
    /// The parent's factor of the exploration term at the time.
    c_sqrt_ln_visits: u16,
    /// The greatest UCT sum among the other children.
    runner_up: i64,
}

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

    /// Makes room for one more child of `parent`, which the caller must then [`add`](Self::add).
    /// Fails if the arena is full.
    #[inline]
    pub(super) fn reserve(&mut self, parent: usize) -> bool {
        let node = &self.nodes[parent];
        let (first, count) = (node.first_child as usize, usize::from(node.children));
        // Blocks hold 2, 8 and 32 nodes, but never more than there are moves.
        if !matches!(count, 0 | 2 | 8 | 32) {
            return true;
        }
        let moves = count + node.untried.count_ones() as usize;
        let end = self.len + (4 * count).max(2).min(moves);
        if end > self.nodes.len().min(u32::MAX as usize) {
            return false;
        }
        if count != 0 {
            self.nodes.copy_within(first..first + count, self.len);
        }
        self.nodes[parent].first_child = self.len as u32;
        self.len = end;
        true
    }

    /// Puts `child` in the room that was reserved, and says where that is.
    #[inline]
    pub(super) fn add(&mut self, parent: usize, mut child: Node) -> usize {
        let parent = &mut self.nodes[parent];
        let index = parent.first_child as usize + usize::from(parent.children);
        child.mean_and_place |= u32::from(parent.children);
        parent.children += 1;
        parent.untried &= !(1 << child.cell.bit());
        self.nodes[index] = child;
        index
    }

    /// The child with the greatest UCT sum among those that are `open`.
    #[inline]
    pub(super) fn select(&self, parent: usize, open: impl Fn(&Node) -> bool) -> Option<usize> {
        let node = &self.nodes[parent];
        let sum = |child: &Node| if open(child) { node.uct_sum(child) } else { -1 };
        node.child_with_sum(self.children(parent).iter().map(sum).fold(-1, i64::max))
    }

    /// Chooses as [`select`](Self::select) does among all the children, but sooner. Every visit to
    /// `parent` must come through here with the same `last`, and go on to the child that it gives.
    ///
    /// A visit changes the sum of only one child, and `sqrt(ln N)` seldom changes once N is large.
    /// So the child that was chosen last is still the best as long as it beats the runner-up.
    #[inline(always)]
    pub(super) fn select_again(&self, parent: usize, last: &mut LastChoice) -> Option<usize> {
        let node = &self.nodes[parent];
        if node.visits < WELL_VISITED {
            return self.select(parent, |_| true);
        }
        let others_stand = last.parent == parent && last.c_sqrt_ln_visits == node.c_sqrt_ln_visits;
        if others_stand && node.uct_sum(&self.nodes[last.child]) > last.runner_up {
            return Some(last.child);
        }

        let (mut best, mut runner_up) = (-1, -1);
        for child in self.children(parent) {
            let sum = node.uct_sum(child);
            (best, runner_up) = (best.max(sum), runner_up.max(sum.min(best)));
        }
        *last = LastChoice {
            parent,
            child: node.child_with_sum(best)?,
            c_sqrt_ln_visits: node.c_sqrt_ln_visits,
            runner_up,
        };
        Some(last.child)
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
    let area = u32::from(rules.size()).pow(2);
    16_384u32.checked_div(area).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::super::super::Rng;
    use super::*;

    /// A node after `visits` visits, the last of which was a win for the side that moved into it.
    fn visited(visits: u32, earlier_points: u32) -> Node {
        let mut node = Node {
            visits: visits - 1,
            points: earlier_points,
            mean_and_place: PLACE_MASK,
            ..Node::default()
        };
        node.record(LOST, ucb::ONE);
        node
    }

    #[test]
    fn a_remembered_choice_is_the_one_that_comparing_gives() {
        let nodes = &mut [Node::default(); 32];
        let root = Node::new(Cell::from_bit(0), 0xff, [LOST, WON]);
        let mut tree = Tree::new(nodes, root).unwrap();
        for bit in 0..8 {
            assert!(tree.reserve(ROOT));
            let child = tree.add(ROOT, Node::new(Cell::from_bit(bit), 0, [LOST, WON]));
            tree[child].record(WON, ucb::ONE);
        }
        let (mut last, mut rng) = (LastChoice::default(), Rng::new(1));
        for _ in 0..100_000 {
            let child = tree.select_again(ROOT, &mut last).unwrap();
            assert_eq!(Some(child), tree.select(ROOT, |_| true));
            // Later cells are a little better, so the lead changes often.
            let wins = rng.below(100) < 50 + tree[child].cell.bit();
            tree[child].record(if wins { LOST } else { WON }, ucb::ONE);
            tree[ROOT].count_visit(ucb::ONE);
        }
        assert_eq!(last.c_sqrt_ln_visits, tree[ROOT].c_sqrt_ln_visits);
    }

    #[test]
    fn the_uct_sum_keeps_the_mean_and_the_place_at_any_count() {
        let grow = |&n: &u32| (n < MAX_VISITS).then(|| (n + n / 20 + 1).min(MAX_VISITS));
        let counts = core::iter::successors(Some(1), grow);
        for total in counts.clone() {
            let parent = visited(total, 0);
            for visits in counts.clone().take_while(|&visits| visits <= total) {
                for points in [0, visits / 3, 2 * (visits - 1)] {
                    let sum = parent.uct_sum(&visited(visits, points));
                    let mean = f64::from(points + 2) / 2.0 / f64::from(visits);
                    let exploration = (f64::from(total).ln() / f64::from(visits)).sqrt();
                    let error = sum as f64 / f64::from(1u32 << 31) - mean - exploration;
                    assert!(
                        error.abs() <= 0.003 * exploration + 0.0003,
                        "{visits} of {total}"
                    );
                    assert_eq!(sum as u32 & PLACE_MASK, PLACE_MASK);
                }
            }
        }
    }
}
