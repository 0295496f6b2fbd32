"""A weather app on pydantic-ai."""

import pydantic_ai


def forecast(town: str) -> str:
    return f"rain in {town}"


weather = pydantic_ai.Agent("openai:gpt-4o-mini", tools=[forecast])


async def answer(question, stream):
    if not stream:
        return (await weather.run(question)).output
    async with weather.run_stream(question) as streamed:
        return await streamed.get_output()
