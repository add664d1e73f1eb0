//! Brings a failed message back soon, and sends dead letters back to their queue.

use std::collections::HashSet;
use std::sync::LazyLock;

use aws_sdk_sqs::Client;
use erpipe_store::{Error, Result};

use crate::events::Delivery;
use crate::sdk::{CONFIG, block_on, describe};

const FIRST_PAUSE_SECONDS: i32 = 60;
const LONGEST_PAUSE_SECONDS: i32 = 2 * 3600;

static CLIENT: LazyLock<Client> = LazyLock::new(|| Client::new(&CONFIG));

/// Has the queue deliver a failed message again after a minute, and each further time after twice as long.
/// Left alone, it would wait until a function that hangs has surely ended.
pub(crate) fn bring_back(queue: &str, delivery: &Delivery) -> Result<()> {
    let pause = (FIRST_PAUSE_SECONDS << (delivery.number.clamp(1, 10) - 1)).min(LONGEST_PAUSE_SECONDS);
    let change = CLIENT
        .change_message_visibility()
        .queue_url(queue)
        .set_receipt_handle(delivery.receipt.clone())
        .visibility_timeout(pause);
    block_on(change.send()).map_err(|error| Error::unavailable(queue, describe(&error)))?;
    Ok(())
}

/// Returns how many messages it moved. Each is deleted only after it has been sent.
pub fn redrive(dead_letters: &str, queue: &str) -> Result<usize> {
    let client = &*CLIENT;
    // By id, since SQS may deliver a message twice.
    let mut moved = HashSet::new();
    let failed =
        |error: &(dyn std::error::Error + 'static)| Error::unavailable(dead_letters, describe(error));
    loop {
        // A wait makes SQS ask all of its servers, so that an empty answer means an empty queue.
        let receive = client
            .receive_message()
            .queue_url(dead_letters)
            .max_number_of_messages(10)
            .wait_time_seconds(1)
            .visibility_timeout(60);
        let messages = block_on(receive.send()).map_err(|error| failed(&error))?.messages.unwrap_or_default();
        let before = moved.len();
        for message in messages {
            let send = client.send_message().queue_url(queue).set_message_body(message.body);
            block_on(send.send()).map_err(|error| failed(&error))?;
            let delete =
                client.delete_message().queue_url(dead_letters).set_receipt_handle(message.receipt_handle);
            block_on(delete.send()).map_err(|error| failed(&error))?;
            moved.insert(message.message_id);
        }
        if moved.len() == before {
            return Ok(before);
        }
    }
}
