// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 1.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("insmod logs the number of cells", logs_the_cells),
    ("size sets the board", takes_the_size),
    ("a size outside 3 to 8 is refused", refuses_a_bad_size),
    ("rmmod says goodbye", says_goodbye),
];

fn expect_line(log: &mut KernelLog, line: &str, advice: &str) -> Outcome {
    step("dmesg");
    let lines = log.lines();
    ensure(
        lines.iter().any(|logged| logged == line),
        format!("the line {line:?}"),
        format!("{lines:?}"),
        advice,
    )
}

fn logs_the_cells() -> Outcome {
    let mut log = KernelLog::from_now();
    load("")?;
    let advice = "the `pr_info!` in `init`, which must end in \\n, and the default of `size`";
    expect_line(&mut log, "a board of 16 cells", advice)
}

fn takes_the_size() -> Outcome {
    for size in [3, 8] {
        let mut log = KernelLog::from_now();
        let advice = "the range that `init` accepts: both ends belong to it";
        expect(try_load(&format!("size={size}")), Ok(()), advice)?;
        let line = format!("a board of {} cells", size * size);
        expect_line(&mut log, &line, "whether `init` reads the parameter")?;
        unload()?;
    }
    Ok(())
}

fn refuses_a_bad_size() -> Outcome {
    let mut log = KernelLog::from_now();
    for size in [2, 9, 0, 200] {
        let advice = "the range that `init` accepts, and the error that it returns";
        let result = try_load(&format!("size={size}"));
        expect(result, Err(Errno::EINVAL), advice)?;
    }
    step("dmesg");
    let lines = log.lines();
    ensure(
        !lines.iter().any(|line| line.starts_with("goodbye")),
        "no goodbye from a module that was never loaded",
        format!("{lines:?}"),
        "whether `init` makes its `Lab` before it has checked the size",
    )
}

fn says_goodbye() -> Outcome {
    load("size=5")?;
    let mut log = KernelLog::from_now();
    unload()?;
    expect_line(&mut log, "goodbye from 5x5", "`impl Drop for Lab`")
}
