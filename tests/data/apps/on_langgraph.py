"""A weather app on LangGraph and langchain-openai."""

from langchain_openai import ChatOpenAI
from langgraph import graph, prebuilt


def forecast(town: str) -> str:
    """Tomorrow's weather."""
    return f"rain in {town}"


def build(streaming):
    model = ChatOpenAI(model="gpt-4o-mini", streaming=streaming).bind_tools([forecast])

    async def reply(state):
        return {"messages": await model.ainvoke(state["messages"])}

    steps = graph.StateGraph(graph.MessagesState)
    steps.add_node(reply).add_node("tools", prebuilt.ToolNode([forecast]))
    steps.set_entry_point("reply").add_edge("tools", "reply")
    return steps.add_conditional_edges("reply", prebuilt.tools_condition).compile()


APPS = {streaming: build(streaming) for streaming in (False, True)}


async def answer(question, stream):
    state = await APPS[stream].ainvoke({"messages": question})
    return state["messages"][-1].content
