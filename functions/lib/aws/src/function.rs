//! The loop that every function shares: events in, failures per message and metrics out.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use erpipe_pipeline::Budget;
use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::{Value, json};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::error::{Error, Result};
use crate::events::{Delivery, Message, Task, messages};
use crate::metrics::{Metric, Metrics, Subject};
use crate::{queues, sdk};

const LONGEST_INVOCATION: Duration = Duration::from_secs(900);

/// What a function's `main` returns.
pub type Exit = std::result::Result<(), Fatal>;

/// Why a function's process ends.
pub struct Fatal(String);

impl<E: fmt::Display> From<E> for Fatal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// `main` prints its error this way.
impl fmt::Debug for Fatal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// One call of a function.
pub struct Invocation {
    /// The time that it has.
    pub budget: Budget,
    metrics: Metrics,
    results: Vec<Value>,
    /// What the message under way is about, once it has failed.
    held_up: Subject,
    is_from_queue: bool,
}

impl Invocation {
    /// Adds to a metric that is logged when the invocation ends.
    pub fn count(&mut self, metric: Metric, amount: u64) {
        self.metrics.add(metric, amount);
    }

    /// Counts one piece of trouble, also under its tenant and table, which an alarm then names.
    pub fn count_trouble(&mut self, metric: Metric, subject: Subject) {
        self.metrics.add_trouble(metric, subject);
    }

    /// Whether the message under way comes again if it fails. Else the caller hears of that.
    pub fn is_from_queue(&self) -> bool {
        self.is_from_queue
    }

    /// Says what a message that is about to fail holds up.
    pub(crate) fn blame(&mut self, subject: Subject) {
        self.held_up = subject;
    }

    /// Adds to what a caller sees.
    pub fn reply(&mut self, result: impl serde::Serialize) {
        self.results.extend(serde_json::to_value(result));
    }

    /// One task's failure does not hold up the others of its message.
    fn handle(&mut self, message: Message, handler: &impl Handler) -> Result<()> {
        let outcomes: Vec<_> = message.tasks?.iter().map(|task| self.attempt(task, handler)).collect();
        outcomes.into_iter().collect()
    }

    fn attempt(&mut self, task: &Task, handler: &impl Handler) -> Result<()> {
        if self.budget.is_nearly_spent() {
            return Err(Error::OutOfTime);
        }
        catch_unwind(AssertUnwindSafe(|| handler(task, self))).unwrap_or(Err(Error::Panicked))
    }
}

pub trait Handler: Fn(&Task, &mut Invocation) -> Result<()> + Send + Sync + 'static {}

impl<F: Fn(&Task, &mut Invocation) -> Result<()> + Send + Sync + 'static> Handler for F {}

fn invoke(function: &str, payload: &Value, budget: Budget, handler: &impl Handler) -> Result<Value> {
    let mut invocation = Invocation {
        budget,
        metrics: Metrics::default(),
        results: Vec::new(),
        held_up: Subject::default(),
        is_from_queue: false,
    };
    let mut failed_messages = Vec::new();
    // Without a queue, the only way to have an event sent again is to fail the invocation.
    let mut direct_failure = None;
    for message in messages(payload) {
        let delivery = message.delivery.clone();
        invocation.is_from_queue = delivery.is_some();
        let Err(error) = invocation.handle(message, handler) else { continue };
        tracing::error!(message_id = delivery.as_ref().map(|delivery| &delivery.message_id), "{error}");
        let held_up = std::mem::take(&mut invocation.held_up);
        invocation.count_trouble(Metric::Retries, held_up);
        match delivery {
            Some(delivery) => {
                bring_back_soon(&delivery);
                failed_messages.push(json!({ "itemIdentifier": delivery.message_id }));
            }
            None => direct_failure = Some(error),
        }
    }
    let environment = std::env::var("ERPIPE_ENVIRONMENT").unwrap_or_else(|_| "local".to_owned());
    for line in invocation.metrics.lines(&environment, function) {
        println!("{line}");
    }
    match direct_failure {
        Some(error) => Err(error),
        None => Ok(json!({ "batchItemFailures": failed_messages, "results": invocation.results })),
    }
}

fn bring_back_soon(delivery: &Delivery) {
    if let Ok(queue) = std::env::var("ERPIPE_QUEUE")
        && let Err(error) = queues::bring_back(&queue, delivery)
    {
        tracing::warn!("the message waits for the queue's own timeout: {error}");
    }
}

/// Serves invocations until Lambda ends the process.
pub fn serve(function: &'static str, handler: impl Handler) -> Exit {
    log_as_json(function);
    let handler = Arc::new(handler);
    sdk::RUNTIME.block_on(lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| {
        let handler = handler.clone();
        let budget = budget_until(event.context.deadline());
        async move {
            let work = move || invoke(function, &event.payload, budget, &*handler);
            let reply = tokio::task::spawn_blocking(work).await?;
            reply.map_err(|error| lambda_runtime::Error::from(error.to_string()))
        }
    })))?;
    Ok(())
}

fn budget_until(deadline: SystemTime) -> Budget {
    let started = Instant::now();
    // A local emulator may give a deadline that has passed, or a duration in its place.
    let left = deadline.duration_since(SystemTime::now()).unwrap_or(LONGEST_INVOCATION);
    Budget { started, deadline: started + left }
}

fn log_as_json(function: &str) {
    let levels = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("erpipe", LevelFilter::INFO)
        .with_target(function, LevelFilter::INFO);
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false);
    tracing_subscriber::registry().with(lines).with(levels).init();
}
