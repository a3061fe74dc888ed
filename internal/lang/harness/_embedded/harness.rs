//! The harness for Rust. It is a module of the solution's crate, in whatever edition that has.
#![allow(warnings)]

use std::fmt::Debug;
use std::process::ExitCode;
use std::sync::Mutex;
use std::{env, fs, panic, process};

/// Runs statements before main. Only edition 2024 takes `_` for an expression, and only it demands `unsafe(...)`.
macro_rules! sandpit_before_main {
    ($edition:expr, $section:literal, $body:block) => {
        sandpit_before_main!(@ unsafe(link_section = $section), unsafe(link_section = "__DATA,__mod_init_func"), $body);
    };
    (_, $section:literal, $body:block) => {
        sandpit_before_main!(@ link_section = $section, link_section = "__DATA,__mod_init_func", $body);
    };
    (@ $elf:meta, $apple:meta, $body:block) => {
        const _: () = {
            extern "C" fn sandpit_start() $body
            #[used]
            #[cfg_attr(not(target_vendor = "apple"), $elf)]
            #[cfg_attr(target_vendor = "apple", $apple)]
            static START: extern "C" fn() = sandpit_start;
        };
    };
}

/// Stands where #[test] stood, and so needs no path to the function.
macro_rules! sandpit_register {
    ($name:expr, $function:ident, $panic:expr) => {
        sandpit_before_main!(_, ".init_array", {
            use crate::sandpit_harness::{conclude as sandpit_conclude, register as sandpit_add};
            sandpit_add(::std::module_path!(), $name, ::std::line!(), || sandpit_conclude($function()), $panic);
        });
    };
}

#[derive(Clone)]
struct Test {
    name: String,
    line: u32,
    run: fn(),
    expected_panic: Option<&'static str>,
}

struct State {
    token: String,
    /// The test to run. The tests' main or their bare statements have the empty name.
    wanted: String,
    report: String,
    tests: Vec<Test>,
    /// The line of the last panic, if that was in the tests.
    panic_line: Option<u32>,
}

static STATE: Mutex<State> = Mutex::new(State {
    token: String::new(),
    wanted: String::new(),
    report: String::new(),
    tests: Vec::new(),
    panic_line: None,
});

sandpit_before_main!(_, ".init_array.00101", {
    let request = fs::read_to_string(".sandpit-test").unwrap_or_default();
    let _ = fs::remove_file(".sandpit-test");
    let mut lines = request.lines().map(String::from);
    let mut state = STATE.lock().unwrap();
    state.token = lines.next().unwrap_or_default();
    state.wanted = lines.next().unwrap_or_default();
    state.report = env::current_dir().unwrap_or_default().to_string_lossy().into_owned() + "/.sandpit-test-report";
});

pub fn register(module: &str, name: &str, line: u32, run: fn(), expected_panic: Option<&'static str>) {
    // The first two are the crate and the module that holds the tests.
    let path: Vec<&str> = module.split("::").skip(2).chain(Some(name)).collect();
    STATE.lock().unwrap().tests.push(Test { name: path.join("::"), line, run, expected_panic });
}

fn finish(outcome: &str, message: &str) -> ! {
    let state = STATE.lock().unwrap();
    let mut report = state.token.clone() + "\n" + outcome + "\n";
    for test in state.tests.iter().filter(|test| state.wanted.is_empty() && !test.name.is_empty()) {
        report = report + "test " + &test.name + "\n";
    }
    report.push('\n');
    report.extend(message.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(1000));
    let _ = fs::write(&state.report, report + "\n");
    process::exit((outcome == "failed" || outcome == "error") as i32)
}

/// Takes the place of process::exit in the tests.
#[track_caller]
pub fn exit(code: i32) -> ! {
    if code == 0 {
        finish("passed", "")
    }
    let line = panic::Location::caller().line();
    finish("failed", &::std::format!("test_code line {}: the tests exited with code {}", line, code))
}

/// What a test may return.
pub trait Returned {
    fn is_failure(&self) -> bool;
}

impl Returned for () {
    fn is_failure(&self) -> bool {
        false
    }
}

impl Returned for ExitCode {
    fn is_failure(&self) -> bool {
        ::std::format!("{:?}", self) != ::std::format!("{:?}", ExitCode::SUCCESS)
    }
}

impl<T: Returned, E> Returned for Result<T, E> {
    fn is_failure(&self) -> bool {
        self.as_ref().map_or(true, T::is_failure)
    }
}

pub fn conclude(returned: impl Returned + Debug) {
    if returned.is_failure() {
        finish("failed", &::std::format!("the test returned {:?}", returned))
    }
}

pub fn main() {
    let wanted = {
        let mut state = STATE.lock().unwrap();
        state.tests.sort_by_key(|test| test.line);
        state.tests.iter().find(|test| test.name == state.wanted).cloned()
    };
    let test = wanted.unwrap_or_else(|| finish("loaded", ""));
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let place = info.location().filter(|place| place.file().ends_with("test_code.rs"));
        STATE.lock().unwrap().panic_line = place.map(|place| place.line());
        print(info)
    }));
    let payload = match (panic::catch_unwind(test.run), test.expected_panic) {
        (Ok(()), None) => finish("passed", ""),
        (Ok(()), Some(_)) => finish("failed", &::std::format!("test_code line {}: the test did not panic", test.line)),
        (Err(payload), _) => payload,
    };
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let text = text.unwrap_or("a panic with no message");
    let line = STATE.lock().unwrap().panic_line;
    // These are how the standard library's own checks begin.
    let is_fault = ["called `", "index out of", "attempt to", "range ", "byte index"].iter().any(|start| text.starts_with(*start));
    match (test.expected_panic, line) {
        (Some(expected), _) if text.contains(expected) => finish("passed", ""),
        (Some(expected), _) => finish("failed", &::std::format!("the panic {:?} lacks {:?}", text, expected)),
        (None, Some(line)) => {
            finish(if is_fault { "error" } else { "failed" }, &::std::format!("test_code line {}: {}", line, text))
        }
        (None, None) => finish("error", &::std::format!("panic: {}", text)),
    }
}
