"""A weather app on the OpenAI Agents SDK."""

import agents

agents.set_tracing_disabled(True)  # Otherwise it uploads its traces to OpenAI.


@agents.function_tool
def forecast(town: str) -> str:
    return f"rain in {town}"


weather = agents.Agent("weather", model="gpt-4o-mini", tools=[forecast])


async def answer(question, stream):
    if not stream:
        return (await agents.Runner.run(weather, question)).final_output
    running = agents.Runner.run_streamed(weather, question)
    async for _ in running.stream_events():
        pass
    return running.final_output
