"""A weather app on the anthropic SDK's async client."""

import anthropic

client = anthropic.AsyncAnthropic()
TOWN = {"type": "object", "properties": {"town": {"type": "string"}}}
SETTINGS = {
    "model": "claude-haiku-4-5",
    "max_tokens": 10,
    "tools": [{"name": "forecast", "input_schema": TOWN}],
}


async def answer(question, stream):
    history = [{"role": "user", "content": question}]
    while True:
        if stream:
            async with client.messages.stream(messages=history, **SETTINGS) as events:
                [block] = (await events.get_final_message()).content
        else:
            [block] = (await client.messages.create(messages=history, **SETTINGS)).content
        if block.type == "text":
            return block.text
        result = {"type": "tool_result", "tool_use_id": block.id, "content": f"rain in {block.input['town']}"}  # fmt: skip
        history += [
            {"role": "assistant", "content": [block]},
            {"role": "user", "content": [result]},
        ]
