//! Cancellation, the end of input, signals and a client that has gone.

use hawser_core::Call;
use tokio::time::sleep;

use super::*;

/// A write that needs ten minutes after `begins`, and a token that is cancelled at its end.
fn lingering<Begun>(begins: fn(Call) -> Begun) -> (Tool, CancellationToken)
where
    Begun: Future<Output = ()> + Send + 'static,
{
    let finished = CancellationToken::new();
    let witness = finished.clone();
    let tool = hawser_testkit::tool(EXTRA, move |_: Nothing, call| {
        let finished = finished.clone();
        async move {
            begins(call).await;
            sleep(Duration::from_secs(600)).await;
            finished.cancel();
            fixture::output(json!({}))
        }
    });
    (tool, witness)
}

#[tokio::test(start_paused = true)]
async fn the_end_of_input_before_any_request_is_a_clean_exit() {
    assert!(Client::start().hang_up().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn at_the_end_of_input_long_calls_finish_and_are_answered() {
    let mut client = Client::start();
    client.send(call(1, "slow_write", json!({"steps": 30}))).await;
    client.send(call(2, "slow_read", json!({"steps": 20}))).await;
    let answers = client.hang_up().await;
    let counted = answers.iter().map(|answer| &answer["result"]["structuredContent"]["counted"]);
    assert_eq!(counted.collect::<Vec<_>>(), [20, 30]);
}

#[tokio::test(start_paused = true)]
async fn answers_wait_for_a_client_that_is_slow_to_read() {
    let mut client = Client::start();
    // The answer has the text twice, which is more than the pipe holds.
    let text = "a".repeat(45_000);
    client.send(call(1, "echo", json!({"text": text}))).await;
    client.input.shutdown().await.unwrap();
    sleep(Duration::from_secs(600)).await;
    assert_eq!(client.last_answers().await[0]["result"]["structuredContent"]["said"], text);
}

#[tokio::test(start_paused = true)]
async fn a_signal_cancels_reads_finishes_writes_and_refuses_more() {
    let mut client = Client::start();
    client.begin(1, "slow_write").await;
    client.begin(2, "slow_read").await;
    client.signal.cancel();
    assert_eq!(tool_error(&client.next().await.unwrap())["code"], "CANCELLED");
    assert_eq!(client.ask(call(3, "echo", json!({}))).await["error"]["code"], -32603);
    assert_eq!(client.last_answers().await[0]["result"]["structuredContent"]["counted"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_hears_of_it_is_not_answered_and_may_still_finish() {
    let (tool, finished) = lingering(|call| async move { call.cancelled().await });
    let mut client = Client::start_with(Some(tool));
    client.send(call(1, "extra", json!({}))).await;
    client.cancel(1).await;
    client.assert_alive().await;
    assert!(client.hang_up().await.is_empty());
    assert!(finished.is_cancelled());
}

#[tokio::test(start_paused = true)]
async fn when_the_output_closes_writes_finish_and_the_server_ends() {
    let (tool, finished) = lingering(|_| async {});
    let Client { mut input, output, server, .. } = Client::start_with(Some(tool));
    drop(output);
    let requests = format!("{}\n{}\n", call(1, "extra", json!({})), call(2, "echo", json!({})));
    input.write_all(requests.as_bytes()).await.unwrap();
    timeout(ANSWER_TIMEOUT, server).await.unwrap().unwrap().unwrap();
    assert!(finished.is_cancelled());
}
