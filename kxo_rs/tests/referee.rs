// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The referee's pacing, on a clock that the test turns. The VM tests cover the rest of it.

use kxo_core::engine::{Player, Rng, Side};
use kxo_core::referee::{
    next_request, Audience, FileId, Job, Recipients, Referee, Refusal, Served, Setting, Setup,
    Table, ValidSettings,
};
use kxo_core::uapi::{
    Event, FlagChange, Game, PlayerStats, Seat, StartRequest, DISPLAY, FROM_USER, PLAYER_OTHER,
    RESUME,
};

const TICK: u64 = 250_000_000;
const FILE: FileId = FileId(1);

#[derive(Default)]
struct Log(Vec<Event>);

impl Audience for Log {
    fn send(&mut self, _: Recipients, event: Event) {
        self.0.push(event);
    }
}

struct Rig {
    referee: Referee<Vec<Table>, Vec<Game>>,
    log: Log,
}

impl Rig {
    fn new(tables: usize) -> Self {
        let setup = Setup {
            seed: 1,
            flags: DISPLAY | RESUME,
            settings: ValidSettings::default(),
        };
        let (tables, games) = (vec![Table::default(); tables], vec![Game::default(); 8]);
        Self {
            referee: Referee::new(tables, games, setup, 0).unwrap(),
            log: Log::default(),
        }
    }

    /// Serves one table, and answers a search with the first legal move.
    fn serve(&mut self, now: u64) -> bool {
        match self.referee.serve(now, &mut self.log) {
            Served::Nobody => return false,
            Served::Done => {}
            Served::Search(job) => self.finish(job, now),
        }
        true
    }

    fn finish(&mut self, job: Job, now: u64) {
        let cell = job.request.position.legal_moves().next().unwrap();
        self.referee.finish(job, cell, 1500, now, &mut self.log);
    }

    fn next_job(&mut self) -> Job {
        loop {
            let due = self.referee.next_due().unwrap();
            if let Served::Search(job) = self.referee.serve(due, &mut self.log) {
                return job;
            }
        }
    }

    fn flags(&mut self, set: u32, clear: u32) {
        self.referee
            .change_flags(FlagChange { set, clear }, &mut self.log)
            .unwrap();
    }

    /// Starts a game with goal 4 on a reserved table.
    fn start(&mut self, table: u32, now: u64) -> Result<(), Refusal> {
        let request = StartRequest {
            table,
            reserved: 0,
            settings: Setting::Goal.to(4),
        };
        self.referee.start(FILE, request, now, &mut self.log)
    }

    fn tick_ms(&mut self, ms: u32) {
        self.referee
            .change_settings(Setting::TickMs.to(ms), &mut self.log)
            .unwrap();
    }
}

#[test]
fn moves_are_one_tick_apart_and_a_finished_board_stays_for_three() {
    let mut rig = Rig::new(1);
    let mut now = 0;
    while rig.referee.history().newest() < 3 {
        assert!(rig.serve(now));
        let ticks = if rig.log.0.last().unwrap().kind == Event::WIN {
            3
        } else {
            1
        };
        now += ticks * TICK;
        assert_eq!(rig.referee.next_due(), Some(now));
        assert!(!rig.serve(now - 1));
    }
}

#[test]
fn a_late_table_never_catches_up_and_a_new_tick_acts_at_once() {
    let mut rig = Rig::new(1);
    rig.serve(0);
    assert!(rig.serve(100 * TICK));
    assert_eq!(rig.referee.next_due(), Some(101 * TICK));
    rig.tick_ms(1);
    assert_eq!(rig.referee.next_due(), Some(100 * TICK + 1_000_000));
}

#[test]
fn tables_are_served_in_turn() {
    let mut rig = Rig::new(256);
    rig.tick_ms(0);
    for round in 0..30 {
        rig.log.0.clear();
        (0..256).for_each(|n| assert!(rig.serve(1 + round * 256 + n)));
        let served = rig.log.0.iter().filter(|event| event.kind <= Event::MOVE);
        assert!(served.map(|event| event.table).eq(0..=255));
    }
}

#[test]
fn a_discarded_search_stays_discarded_although_the_board_is_the_same() {
    let mut rig = Rig::new(1);
    let old = rig.next_job();
    rig.flags(0, RESUME);
    assert_eq!(rig.referee.next_due(), None);
    rig.flags(RESUME, 0);
    let new = rig.next_job();
    assert_eq!(old.request, new.request);
    assert!(!rig.referee.wants(&old) && rig.referee.wants(&new));

    rig.finish(old, 0);
    assert_eq!(rig.referee.stats(0).moves, 3);
    rig.finish(new, 0);
    assert_eq!(rig.referee.table(0, FILE).unwrap().game.think_us, [0, 1]);
}

#[test]
fn a_freeze_cancels_a_step() {
    let mut rig = Rig::new(2);
    rig.flags(0, RESUME);
    rig.referee.step().unwrap();
    assert!(rig.serve(0));
    rig.flags(0, RESUME);
    assert_eq!(rig.referee.next_due(), None);
}

#[test]
fn a_step_outlasts_a_change_of_seats() {
    let mut rig = Rig::new(1);
    rig.next_job();
    rig.flags(0, RESUME);
    rig.referee.step().unwrap();
    assert!(matches!(
        rig.referee.serve(0, &mut rig.log),
        Served::Search(_)
    ));
    let seat = Seat {
        side: 1,
        ..Seat::default()
    };
    rig.referee.sit(FILE, seat, &mut rig.log).unwrap();
    assert!(rig.serve(0));
    assert_eq!(rig.log.0.last().unwrap().kind, Event::TURN);
    rig.referee.leave_all(FILE);
    assert!(rig.serve(0));
    assert_eq!(
        (rig.referee.stats(0).moves, rig.referee.next_due()),
        (4, None)
    );
}

#[test]
fn a_reserved_table_runs_flat_out_and_then_waits_for_its_owner() {
    let mut rig = Rig::new(2);
    let discarded = rig.next_job();
    let rl = Setting::PlayerX.to(Player::Rl as u32);
    rig.referee.change_settings(rl, &mut rig.log).unwrap();
    let now = rig.referee.next_due().unwrap() - 1;
    let (index, seats) = (
        0,
        [0, 1].map(|side| Seat {
            side,
            ..Seat::default()
        }),
    );
    for seat in seats {
        assert_eq!(rig.start(index, now), Err(Refusal::NotYourSeat));
        rig.referee.sit(FILE, seat, &mut rig.log).unwrap();
    }
    rig.log.0.clear();
    rig.start(index, now).unwrap();
    assert!(!rig.referee.wants(&discarded));

    rig.referee.leave(FILE, seats[1]).unwrap();
    let stranger = rig.referee.sit(FileId(2), seats[1], &mut rig.log);
    assert_eq!(stranger, Err(Refusal::SeatTaken));
    while rig.serve(now) {
        let turn = *rig.log.0.last().unwrap();
        if turn.kind == Event::TURN {
            let position = next_request(&rig.referee.table(index, FILE).unwrap())
                .unwrap()
                .position;
            let answer = turn.answer(position.legal_moves().next().unwrap().nibble());
            rig.referee.answer(FILE, answer, now, &mut rig.log).unwrap();
        }
    }
    let game = rig.referee.history().after(0).next().unwrap();
    assert_eq!((game.table, game.goal), (0, 4));
    assert!(rig.log.0.iter().all(|event| event.table == 0));
    assert_eq!(rig.referee.settings().get(Setting::Goal), 3);
    assert_eq!(rig.referee.take_lesson(), None);

    let later = |rig: &mut Rig| {
        while rig.serve(100 * TICK) {}
        let state = rig.referee.table(index, FILE).unwrap();
        (state.number, state.game.goal)
    };
    assert_eq!(later(&mut rig), (2, 4));
    rig.referee.leave_all(FILE);
    assert_eq!(later(&mut rig), (3, 3));
}

#[test]
fn rl_learns_from_a_game_in_which_a_person_made_one_of_its_moves() {
    let mut rig = Rig::new(1);
    let rl = Setting::PlayerO.to(Player::Rl as u32);
    rig.referee.change_settings(rl, &mut rig.log).unwrap();
    let seat = Seat {
        player: PLAYER_OTHER.into(),
        ..Seat::default()
    };
    rig.referee.sit(FILE, seat, &mut rig.log).unwrap();
    while rig.referee.history().after(0).next().is_none() {
        let now = rig.referee.next_due().unwrap();
        rig.serve(now);
        let turn = *rig.log.0.last().unwrap();
        if turn.kind == Event::TURN {
            let request = next_request(&rig.referee.table(0, FILE).unwrap()).unwrap();
            let answer = turn.answer(request.position.legal_moves().last().unwrap().nibble());
            rig.referee.answer(FILE, answer, now, &mut rig.log).unwrap();
            rig.referee.leave_all(FILE);
        }
    }
    let game = rig.referee.history().after(0).next().unwrap();
    assert_eq!(game.player[0], PLAYER_OTHER | FROM_USER);
    assert!(rig.referee.take_lesson().is_some());
}

#[test]
fn a_match_of_a_player_against_itself_is_not_self_play() {
    let mut rig = Rig::new(1);
    let mcts = Setting::PlayerX.to(Player::Mcts as u32);
    rig.referee.change_settings(mcts, &mut rig.log).unwrap();
    assert!(rig.next_job().is_self_play());

    let seats = [0, 1].map(|side| Seat {
        side,
        ..Seat::default()
    });
    for seat in seats {
        rig.referee.sit(FILE, seat, &mut rig.log).unwrap();
    }
    rig.start(0, 0).unwrap();
    while rig.serve(0) {}
    let turn = *rig.log.0.last().unwrap();
    rig.referee
        .leave(FILE, seats[usize::from(turn.side)])
        .unwrap();
    assert!(!rig.next_job().is_self_play());
}

#[test]
fn thinking_time_saturates() {
    let mut rig = Rig::new(1);
    let job = rig.next_job();
    let cell = job.request.position.legal_moves().next().unwrap();
    rig.referee.finish(job, cell, u64::MAX, 0, &mut rig.log);
    assert_eq!(
        rig.referee.table(0, FILE).unwrap().game.think_us,
        [0, u32::MAX]
    );
}

#[test]
fn no_order_of_calls_loses_a_table_or_queues_it_twice() {
    for seed in 0..200 {
        let (mut rig, mut rng, mut jobs) = (Rig::new(3), Rng::new(seed), Vec::new());
        for now in (0..400).map(|n| n * TICK / 2) {
            let seat = Seat {
                table: rng.below(3),
                side: rng.below(2),
                ..Seat::default()
            };
            let flag = 1 << rng.below(3);
            match rng.below(13) {
                0 => rig.flags(flag, 0),
                1 => rig.flags(0, flag),
                2 => _ = rig.referee.step(),
                3 => rig.referee.sit(FILE, seat, &mut rig.log).unwrap(),
                4 => _ = rig.referee.leave(FILE, seat),
                12 => _ = rig.start(seat.table, now),
                5..8 => jobs.pop().into_iter().for_each(|job| rig.finish(job, now)),
                _ => match rig.referee.serve(now, &mut rig.log) {
                    Served::Search(job) => jobs.push(job),
                    Served::Done | Served::Nobody => {}
                },
            }
        }
        rig.referee.leave_all(FILE);
        rig.flags(0, RESUME);
        rig.flags(DISPLAY | RESUME, 4);
        rig.log.0.clear();
        while rig.serve(1000 * TICK) {}
        let served = rig.log.0.iter().filter(|event| event.kind <= Event::MOVE);
        let mut tables: Vec<_> = served.map(|event| event.table).collect();
        tables.sort_unstable();
        assert_eq!(tables, [0, 1, 2], "seed {seed}");
    }
}

#[test]
fn every_player_has_figures_of_its_own() {
    for &player in Player::ALL {
        let mut rig = Rig::new(1);
        for side in Side::BOTH {
            let change = Setting::player(side).to(player as u32);
            rig.referee.change_settings(change, &mut rig.log).unwrap();
        }
        let job = rig.next_job();
        rig.referee.charge(&job, 5_000_000_000, 0);
        rig.referee.note_cpu(&job, 7);
        rig.finish(job, 0);
        while rig.referee.history().newest() == 0 {
            rig.serve(rig.referee.next_due().unwrap());
        }

        let expected = PlayerStats {
            player: player as u32,
            load: [79_956, 16_529, 5_540],
            searches: rig.referee.stats(0).moves - 3,
            search_ns: 5_000_000_000,
            games: 2,
            wins: 1,
            cpu: [PlayerStats::NO_CPU, 7],
        };
        let figures = |number| rig.referee.player_stats(number, 5_000_000_000);
        let played = (0..300).filter_map(figures).filter(|stats| stats.games > 0);
        assert_eq!(played.collect::<Vec<_>>(), [expected]);
        assert_eq!((0..300).filter_map(figures).count(), Player::ALL.len() + 1);
    }
}

#[test]
fn a_chosen_opponent_holds_for_its_table_and_goes_with_the_seat() {
    let mut rig = Rig::new(2);
    let seat = |player: Player| Seat {
        player: player as u32,
        ..Seat::default()
    };
    let player_x =
        |rig: &Rig| [0, 1].map(|table| rig.referee.table(table, FILE).unwrap().settings.player[1]);
    let [negamax, uct] = [Player::Negamax, Player::Uct].map(|player| player as u32);

    rig.referee
        .sit(FILE, seat(Player::Random), &mut rig.log)
        .unwrap();
    let refusal = rig.referee.choose_opponent(FileId(2), seat(Player::Uct));
    assert_eq!(refusal, Err(Refusal::NotYourSeat));
    rig.referee
        .choose_opponent(FILE, seat(Player::Uct))
        .unwrap();
    // Renaming oneself keeps the choice.
    rig.referee
        .sit(FILE, seat(Player::Mcts), &mut rig.log)
        .unwrap();
    while rig.serve(0) {}
    assert_eq!(player_x(&rig), [uct, negamax]);
    assert_eq!(rig.referee.settings(), ValidSettings::default());

    rig.referee.leave_all(FILE);
    while rig.referee.table(0, FILE).unwrap().number == 1 {
        rig.serve(rig.referee.next_due().unwrap());
    }
    assert_eq!(player_x(&rig), [negamax, negamax]);
}
