"""A weather app on the openai SDK. It is synchronous, and calls from a thread pool."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai

client, workers = openai.OpenAI(), ThreadPoolExecutor(16)
TOWN = {"type": "object", "properties": {"town": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "forecast", "parameters": TOWN}}]


def next_step(history, stream):
    """The model's text, and its tool calls."""
    reply = client.chat.completions.create(
        model="gpt-4o-mini", messages=history, tools=TOOLS, stream=stream
    )
    parts = [chunk.choices[0].delta for chunk in reply] if stream else [reply.choices[0].message]
    calls = [call for part in parts for call in part.tool_calls or ()]
    return "".join(part.content or "" for part in parts), calls


def answer(question, stream):
    history = [{"role": "user", "content": question}]
    while True:
        text, calls = workers.submit(next_step, history, stream).result()
        if not calls:
            return text
        made = [call.model_dump(exclude={"index"}) for call in calls]
        history.append({"role": "assistant", "tool_calls": made})
        for call in calls:
            result = f"rain in {json.loads(call.function.arguments)['town']}"
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})
