//! The path of a call, from the library's door.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
};

use serde_json::{Value, json};
use tooldef_runtime::{
    Context, ErrorKind, HandlerSet, ToolError,
    executor::{
        Caller, CancellationToken, Event, Executor, ExecutorBuilder, PostHog, Request, Sink,
    },
};

use crate::support::catalog;

const TOOLS: &str = r#"
policy = { allow = ["read_files"], ask = ["edit_files"] }
tools.work = { description = "Work", timeout = "2s", args.n = "integer" }
tools.echo = { description = "Echo", args.value = "any" }
tools.typed = { description = "Echo a number", args.value = "any", returns = "integer" }
tools.relay = { description = "Call another tool", args.to = "string", fixed.region = "eu" }
tools.reads = { description = "Allowed", capabilities = ["read_files"] }
tools.edits = { description = "Asked about", capabilities = ["edit_files"] }
tools.runs = { description = "Denied", capabilities = ["execute_code"] }
tools.orphan = { description = "No handler" }
tools.whoami = { description = "Describe the call", fixed.region = "eu" }
"#;

#[derive(Clone, Default)]
struct Collected(Arc<Mutex<Vec<Event>>>);

impl Sink for Collected {
    fn record(&mut self, events: &[Event]) -> io::Result<()> {
        self.0.lock().unwrap().extend_from_slice(events);
        Ok(())
    }
}

/// An executor whose guarded tools count their runs.
fn builder(runs: &Arc<AtomicUsize>) -> ExecutorBuilder {
    let echo = |arguments: Value, _| async move { Ok(arguments["value"].clone()) };
    let count = |_, context: Context| async move {
        Ok(context.state::<Arc<AtomicUsize>>().unwrap().fetch_add(1, SeqCst).into())
    };
    let handlers = HandlerSet::default()
        .with("work", |arguments, _| async move {
            match arguments["n"].as_i64().unwrap() {
                n if n % 20 == 0 => std::panic::resume_unwind(Box::new("secret")),
                n if n % 20 == 10 => std::future::pending().await,
                n => Ok(json!(n * 2)),
            }
        })
        .with("relay", |arguments, context| async move {
            let to = arguments["to"].as_str().unwrap();
            context.call(to, if to == "relay" { arguments.clone() } else { json!({}) }).await
        })
        .with("whoami", |_, c| async move {
            Ok(json!([c.tool().name(), c.user(), c.workspace(), c.fixed(), c.call_id()]))
        })
        .with("echo", echo)
        .with("typed", echo)
        .with("reads", count)
        .with("edits", count)
        .with("runs", count);
    Executor::builder(catalog(TOOLS)).handlers(handlers).state(Arc::clone(runs))
}

async fn failure(executor: &Executor, request: Request) -> ToolError {
    executor.call(request).await.error.expect("the call should fail")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_calls_each_get_their_own_result_and_one_event() {
    let events = Collected::default();
    let executor = builder(&Arc::default()).sink(events.clone()).build().unwrap();
    let start = |n: i64| {
        let (executor, caller) = (executor.clone(), Caller::new(format!("user-{n}"), "w"));
        tokio::spawn(async move {
            executor.call(Request::new("work", json!({"n": n})).caller(caller)).await
        })
    };
    let mut expected = HashMap::new();
    for (n, task) in (0..1000).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        let result = task.await.unwrap();
        let kind = result.error.as_ref().map(|error| error.kind);
        match n % 20 {
            0 => assert!(kind == Some(ErrorKind::Internal) && !result.text().contains("secret")),
            10 => assert_eq!(kind, Some(ErrorKind::Timeout)),
            _ => assert_eq!((kind, &result.content), (None, &json!(n * 2))),
        }
        expected.insert(result.id, (format!("user-{n}"), kind));
    }
    executor.shutdown().await;
    let events = events.0.lock().unwrap();
    assert_eq!((events.len(), expected.len()), (1000, 1000));
    for event in events.iter() {
        assert_eq!(
            expected.remove(&event.call_id),
            Some((event.distinct_id.clone(), event.error_type))
        );
        assert_eq!(event.success, event.error_type.is_none());
    }
}

#[tokio::test]
async fn a_denied_handler_never_runs_directly_or_through_another() {
    let runs = Arc::default();
    let executor = builder(&runs).build().unwrap();
    let limited = Caller::local().limited_to(["execute_code"].into_iter().collect());
    let declining = Caller::local().approver(|_| async { false });
    for (tool, caller) in [
        ("runs", Caller::local()),
        ("edits", Caller::local()),
        ("edits", declining),
        ("reads", limited.clone()),
        ("runs", limited),
    ] {
        for request in [Request::new(tool, json!({})), Request::new("relay", json!({"to": tool}))] {
            assert_eq!(
                failure(&executor, request.caller(caller.clone())).await.kind,
                ErrorKind::Forbidden,
                "{tool}"
            );
        }
    }
    assert_eq!(runs.load(SeqCst), 0);

    let agreeing = Caller::local().approver(|call| async move { call.name == "edits" });
    assert!(
        executor.tools(&agreeing).tool("edits").is_some()
            && executor.tools(&Caller::local()).tool("edits").is_none()
    );
    assert!(
        executor
            .call(Request::new("relay", json!({"to": "edits"})).caller(agreeing))
            .await
            .error
            .is_none()
    );
    assert_eq!(runs.load(SeqCst), 1);
}

#[tokio::test]
async fn nested_calls_keep_the_caller_need_no_permit_and_stop_at_a_depth() {
    let executor = builder(&Arc::default()).max_concurrent_calls(1).build().unwrap();
    let request = Request::new("relay", json!({"to": "whoami"})).caller(Caller::new("ada", "lab"));
    let result = executor.call(request).await;
    assert_eq!(
        result.content.as_array().unwrap()[..4],
        [json!("whoami"), json!("ada"), json!("lab"), json!({"region": "eu"})]
    );
    assert_ne!(result.content[4], result.id);
    assert!(
        failure(&executor, Request::new("relay", json!({"to": "relay"})))
            .await
            .message
            .contains("more than 8 deep")
    );
}

#[tokio::test]
async fn each_failure_has_its_kind() {
    let executor = builder(&Arc::default()).build().unwrap();
    for (request, kind, says) in [
        (Request::new("ecoh", json!({})), ErrorKind::NotFound, "Did you mean `echo`?"),
        (
            Request::new("work", json!({"n": "1"})).strict(true),
            ErrorKind::Invalid,
            "`n` must be an integer",
        ),
        (Request::new("orphan", json!({})), ErrorKind::Internal, "`orphan` has no handler"),
        (
            Request::new("typed", json!({"value": "x"})),
            ErrorKind::Internal,
            "not what `returns` declares",
        ),
    ] {
        let error = failure(&executor, request).await;
        assert!(error.kind == kind && error.message.contains(says), "{error:?}");
    }
    assert_eq!(executor.call(Request::new("work", json!({"n": "1"}))).await.repairs.len(), 1);
}

#[tokio::test]
async fn a_long_result_is_shortened_and_says_so() {
    let executor = builder(&Arc::default()).max_result_bytes(9).build().unwrap();
    for (value, start) in
        [(json!("ééééé"), "éééé\n[Shortened"), (json!([1, 2, 3, 4, 5]), "[1,2,3,4,\n[Shortened")]
    {
        let result = executor.call(Request::new("echo", json!({"value": value}))).await;
        assert!(result.truncated && result.text().starts_with(start), "{result:?}");
    }
    assert_eq!(
        executor.call(Request::new("echo", json!({"value": [1, 2, 3, 4]}))).await.content,
        json!([1, 2, 3, 4])
    );
}

#[tokio::test]
async fn calls_wait_for_a_permit_and_giving_up_reaches_the_handler() {
    let (started, mut tokens) = tokio::sync::mpsc::unbounded_channel();
    let handlers = HandlerSet::default().with("orphan", move |_, context| {
        started.send(context.cancellation().clone()).unwrap();
        std::future::pending()
    });
    let events = Collected::default();
    let executor = builder(&Arc::default())
        .handlers(handlers)
        .max_concurrent_calls(1)
        .sink(events.clone())
        .build()
        .unwrap();
    let spawn = |token: CancellationToken| {
        let executor = executor.clone();
        tokio::spawn(async move {
            executor.call(Request::new("orphan", json!({})).cancellation(token)).await
        })
    };
    let give_up = CancellationToken::new();
    let (first, second) = (spawn(give_up.clone()), spawn(CancellationToken::new()));
    let seen_by_first = tokens.recv().await.unwrap();
    for _ in 0..20 {
        tokio::task::yield_now().await;
    }
    assert!(tokens.is_empty(), "the second call must wait");
    give_up.cancel();
    assert_eq!(first.await.unwrap().error.unwrap().kind, ErrorKind::Cancelled);
    assert!(seen_by_first.is_cancelled());

    let seen_by_second = tokens.recv().await.unwrap();
    second.abort();
    seen_by_second.cancelled().await;
    executor.shutdown().await;
    assert_eq!(events.0.lock().unwrap().len(), 2);
}

#[tokio::test]
async fn a_stuck_sink_delays_no_call() {
    struct Stuck(mpsc::Receiver<()>);
    impl Sink for Stuck {
        fn record(&mut self, _: &[Event]) -> io::Result<()> {
            self.0.recv().map_err(io::Error::other)
        }
    }
    let (_never_sent, stuck) = mpsc::channel();
    let executor = builder(&Arc::default()).sink(Stuck(stuck)).build().unwrap();
    for n in 0..100 {
        assert_eq!(executor.call(Request::new("echo", json!({"value": n}))).await.content, n);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn posthog_gets_a_batch_with_no_arguments_and_again_after_a_failure() {
    let bodies = Arc::new(Mutex::new(Vec::<String>::new()));
    let received = Arc::clone(&bodies);
    let batch = axum::routing::post(move |body: String| async move {
        let mut bodies = received.lock().unwrap();
        bodies.push(body);
        if bodies.len() == 1 {
            axum::http::StatusCode::BAD_GATEWAY
        } else {
            axum::http::StatusCode::OK
        }
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let sink =
        PostHog::new(&format!("http://{}/", listener.local_addr().unwrap()), "phc_key").unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/batch/", batch)).into_future());

    let executor = builder(&Arc::default()).sink(sink).build().unwrap();
    executor
        .call(
            Request::new("hunter2", json!({"value": "hunter2"})).caller(Caller::new("ada", "lab")),
        )
        .await;
    while bodies.lock().unwrap().len() < 2 {
        executor.shutdown().await;
    }
    let bodies = bodies.lock().unwrap();
    assert!(bodies[0] == bodies[1] && !bodies[0].contains("hunter2"));
    let body: Value = serde_json::from_str(&bodies[0]).unwrap();
    let event = &body["batch"][0];
    assert_eq!(
        json!([body["api_key"], event["event"], event["distinct_id"]]),
        json!(["phc_key", "tool_executed", "ada"])
    );
    assert_eq!(event["properties"]["error_type"], "not_found");
}
