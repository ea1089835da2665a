//! Streams of each format equal the body without streaming, for any split of their bytes.

use promptc::{Code, StreamEvent};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::text_calls::{build_prompt, create_project, parse_both_ways};
use super::wire_properties::create_config;

/// Returns a body and its events for each format. Each has reasoning, the `texts` and a call.
pub fn create_responses(texts: &[String]) -> [(Json, Vec<Json>); 5] {
    let text = texts.concat();
    let input = json!({"path": "é"});
    let fragments = ["{\"path\"", ":\"é\"}"];
    let join_events = |before: Json, make: &dyn Fn(&String) -> Json, after: Json| {
        [before.as_array().unwrap().clone(), texts.iter().map(make).collect(), after.as_array().unwrap().clone()]
            .concat()
    };
    let block = |index: u8, block: Json| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta: Json| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 5});
    let anthropic = (
        json!({"stop_reason": "tool_use", "usage": usage, "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "U0lH"},
            {"type": "text", "text": text},
            {"type": "tool_use", "id": "c1", "name": "read", "input": input},
        ]}),
        join_events(
            json!([
                {"type": "message_start", "message": {"usage": {"input_tokens": 4, "cache_read_input_tokens": 6}}},
                block(0, json!({"type": "thinking"})), delta(0, json!({"thinking": "Hm."})), delta(0, json!({"signature": "U0lH"})),
                block(1, json!({"type": "text", "text": ""})),
            ]),
            &|text| delta(1, json!({"text": text})),
            json!([
                block(2, json!({"type": "tool_use", "id": "c1", "name": "read", "input": {}})),
                delta(2, json!({"partial_json": fragments[0]})), delta(2, json!({"partial_json": fragments[1]})),
                {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}},
                {"type": "message_stop"},
            ]),
        ),
    );
    let chunk = |delta: Json| json!({"choices": [{"delta": delta}]});
    let usage = json!({"prompt_tokens": 10, "prompt_tokens_details": {"cached_tokens": 6}, "completion_tokens": 5});
    let details = json!([{"type": "reasoning.encrypted", "data": "U0lH"}]);
    let chat = (
        json!({"usage": usage, "choices": [{"finish_reason": "stop", "message": {
            "reasoning": "Hm.", "reasoning_details": details, "content": text,
            "tool_calls": [{"id": "c1", "function": {"name": "read", "arguments": fragments.concat()}}],
        }}]}),
        join_events(
            json!([{"choices": []}, chunk(json!({"reasoning": "Hm.", "reasoning_details": details}))]),
            &|text| chunk(json!({"content": text})),
            json!([
                chunk(json!({"tool_calls": [{"id": "c1", "function": {"name": "read", "arguments": fragments[0]}}]})),
                chunk(json!({"tool_calls": [{"id": "", "function": {"name": "", "arguments": fragments[1]}}]})),
                {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage},
            ]),
        ),
    );
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": fragments.concat()});
    let usage = json!({"input_tokens": 10, "input_tokens_details": {"cached_tokens": 6}, "output_tokens": 5});
    let body = json!({"status": "completed", "usage": usage, "output": [
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}], "encrypted_content": "U0lH"},
        {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": text}]},
        call,
    ]});
    let events = join_events(
        json!([{"type": "response.reasoning_summary_text.delta", "delta": "Hm."}]),
        &|text| json!({"type": "response.output_text.delta", "delta": text}),
        json!([{"type": "response.output_item.added", "item": call}, {"type": "response.completed", "response": body}]),
    );
    let responses = (body, events);
    let candidate = |part: Json| json!({"candidates": [{"content": {"parts": [part]}}]});
    let thought = json!({"text": "Hm.", "thought": true});
    let call = json!({"functionCall": {"id": "c1", "name": "read", "args": input}, "thoughtSignature": "U0lH"});
    let usage = json!({"promptTokenCount": 10, "cachedContentTokenCount": 6, "candidatesTokenCount": 3, "thoughtsTokenCount": 2});
    let finish = |parts: Json| json!({"usageMetadata": usage, "candidates": [{"finishReason": "STOP", "content": {"parts": parts}}]});
    let gemini = (
        finish(json!([thought, {"text": text}, call])),
        join_events(
            json!([candidate(thought)]),
            &|text| candidate(json!({"text": text})),
            json!([candidate(call), finish(json!([{"text": ""}]))]),
        ),
    );
    let delta = |index: u8, delta: Json| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}});
    let usage = json!({"inputTokens": 4, "cacheReadInputTokens": 6, "outputTokens": 5});
    let bedrock = (
        json!({"stopReason": "tool_use", "usage": usage, "output": {"message": {"content": [
            {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "U0lH"}}},
            {"text": text},
            {"toolUse": {"toolUseId": "c1", "name": "read", "input": input}},
        ]}}}),
        join_events(
            json!([
                delta(0, json!({"reasoningContent": {"text": "Hm."}})),
                delta(0, json!({"reasoningContent": {"signature": "U0lH"}}))
            ]),
            &|text| delta(1, json!({"text": text})),
            json!([
                {"contentBlockStart": {"contentBlockIndex": 2, "start": {"toolUse": {"toolUseId": "c1", "name": "read"}}}},
                delta(2, json!({"toolUse": {"input": fragments[0]}})), delta(2, json!({"toolUse": {"input": fragments[1]}})),
                {"metadata": {"usage": usage}}, {"messageStop": {"stopReason": "tool_use"}},
            ]),
        ),
    );
    [anthropic, chat, responses, gemini, bedrock]
}

/// Encodes Bedrock's events as binary frames, and all others as server-sent events.
fn encode_events(events: &[Json]) -> Vec<u8> {
    if events[0].get("contentBlockDelta").is_none() {
        return events.iter().flat_map(|event| format!(": wait\r\ndata: {event}\r\n\r\n").into_bytes()).collect();
    }
    let mut bytes = Vec::new();
    for (name, payload) in events.iter().flat_map(|event| event.as_object().unwrap()) {
        let header = [&[11][..], b":event-type", &[7, 0, name.len() as u8], name.as_bytes()].concat();
        let payload = payload.to_string();
        let start = bytes.len();
        bytes.extend(
            [16 + header.len() + payload.len(), header.len()].map(|length| (length as u32).to_be_bytes()).concat(),
        );
        bytes.extend(compute_crc32(&bytes[start..]));
        bytes.extend(header.into_iter().chain(payload.bytes()));
        bytes.extend(compute_crc32(&bytes[start..]));
    }
    bytes
}

fn compute_crc32(bytes: &[u8]) -> [u8; 4] {
    let shift_bit = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    (!bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift_bit))).to_be_bytes()
}

#[test]
fn any_split_of_a_stream_equals_the_body() {
    const PIECES: [&str; 16] = [
        "Hi ",
        "é",
        "\n",
        "`",
        "```",
        "<think>",
        "</think>",
        "<run>",
        "<command>",
        "</command>",
        "</run>",
        "<tool_call>",
        "</tool_call>",
        "[TOOL_CALLS]",
        "{\"name\":\"run\"",
        "to=",
    ];
    let prompt = build_prompt(&create_project(), "gpt-4.1", false);
    let pieces = prop::collection::vec(prop::sample::select(&PIECES[..]).prop_map(String::from), 1..12);
    proptest!(create_config(), |(texts in pieces, chunk_length in 1..200_usize)| {
        for (body, events) in create_responses(&texts) {
            let expected = Some(StreamEvent::Done { result: prompt.parse_body(&body).unwrap().into() });
            let mut by_bytes = prompt.parse_stream();
            let mut by_events = prompt.parse_stream();
            for chunk in encode_events(&events).chunks(chunk_length) {
                by_bytes.push_bytes(chunk).unwrap();
            }
            for event in &events {
                by_events.push_event(event).unwrap();
            }
            prop_assert_eq!(&by_bytes.finish_stream().unwrap().pop(), &expected);
            prop_assert_eq!(&by_events.finish_stream().unwrap().pop(), &expected);
        }
    });
}

#[test]
fn events_are_reported_as_they_arrive_and_an_early_end_is_an_error() {
    let prompt = build_prompt(&create_project(), "gpt-4.1", true);
    for (_, events) in create_responses(&["One ".into(), "moment.".into()]) {
        let (reply, _) = parse_both_ways(&prompt, &encode_events(&events));
        assert_eq!(json!(reply.usage), json!({"input_tokens": 10, "cached_input_tokens": 6, "output_tokens": 5}));
        let mut decoder = prompt.parse_stream();
        let expected = json!([
            {"type": "reasoning", "text": "Hm."},
            {"type": "text", "text": "One"},
            {"type": "text", "text": " moment."},
            {"type": "tool_call_start", "name": "read"},
        ]);
        assert_eq!(json!(decoder.push_bytes(&encode_events(&events[..events.len() - 1])).unwrap()), expected);
        assert_eq!(decoder.finish_stream().unwrap_err().code, Code::InvalidReply);
    }
}

#[test]
fn parallel_calls_that_share_an_index_stay_separate() {
    let chunk = |id: &str| {
        let function = json!({"name": "read", "arguments": json!({"path": id}).to_string()});
        format!(
            "data: {}\n\n",
            json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": id, "function": function}]}}]})
        )
    };
    let output = create_project()
        .run_with_stdin("parse -m gpt-4.1 --native-tools --stream", chunk("a") + &chunk("b") + "data: [DONE]");
    let done: Json = output.expect_success().lines().nth(2).unwrap().parse().unwrap();
    let expected = ["a", "b"].map(|id| json!({"id": id, "name": "read", "server": null, "arguments": {"path": id}}));
    assert_eq!(done["result"]["calls"], json!(expected));
}
