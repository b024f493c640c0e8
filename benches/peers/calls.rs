//! From a tool's name and JSON text to a typed call, in each way. Usage: calls SCHEMAS CALLS

use std::{collections::HashMap, error::Error, fs, hint::black_box, time::Instant};

use serde_json::Value;

type Way<'a> = (&'a str, &'a dyn Fn(&str, &str) -> bool);

fn kept<T>(call: Option<T>) -> bool {
    black_box(&call).is_some()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, schemas, calls] = &std::env::args().collect::<Vec<String>>()[..] else {
        return Err("usage: calls SCHEMAS CALLS".into());
    };
    let schemas: HashMap<String, Value> = serde_json::from_slice(&fs::read(schemas)?)?;
    let mut calls: Vec<(String, String)> = serde_json::from_slice(&fs::read(calls)?)?;
    let options = jsonschema::options().should_validate_formats(true);
    let mut checked = HashMap::new();
    for (name, read) in from_value::READERS {
        checked.insert(*name, (options.build(&schemas[*name])?, read));
    }
    let unchecked: HashMap<_, _> = derived::READERS.iter().copied().collect();
    let policy = tooldef_runtime::Policy::allow_all();
    let ways: [Way<'_>; 5] = [
        ("tooldef", &|name, text| black_box(&ours::read(name, text, &policy)).is_ok()),
        ("Value, jsonschema, from_value", &|name, text| {
            let (validator, read) = &checked[name];
            kept(serde_json::from_str(text).ok().filter(|it| validator.is_valid(it)).and_then(read))
        }),
        ("serde derive", &|name, text| kept(unchecked[name](text))),
        ("serde, keeping nothing", &|_, text| {
            serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        }),
        ("a scan of the bytes", &|_, text| text.bytes().filter(|byte| *byte == b'"').count() != 1),
    ];
    let offered = calls.len();
    calls.retain(|(name, text)| ways.iter().all(|(_, way)| way(name, text)));
    let bytes: usize = calls.iter().map(|(_, text)| text.len()).sum();
    println!(
        "  {} of {offered} calls are valid, of {} bytes on average",
        calls.len(),
        bytes / calls.len()
    );

    // The ways take turns, and each keeps its best round, so that a busy machine favours none.
    let mut best = [f64::MAX; 5];
    for _ in 0..200 {
        for ((_, way), best) in ways.iter().zip(&mut best) {
            let started = Instant::now();
            for (name, text) in calls.iter().cycle().take(4 * calls.len()) {
                black_box(way(black_box(name), black_box(text)));
            }
            *best = best.min(started.elapsed().as_nanos() as f64 / (4 * calls.len()) as f64);
        }
    }
    for ((name, _), time) in ways.iter().zip(best) {
        println!("  {name:30} {time:6.0} ns  {:5.2} times ours", time / best[0]);
    }
    Ok(())
}
