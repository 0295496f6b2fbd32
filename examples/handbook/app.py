"""A retrieval app on the openai SDK. It knows nothing of bakeoff."""

import re
from pathlib import Path

from openai import OpenAI

client = OpenAI()
PASSAGES = Path(__file__).with_name("handbook.txt").read_text(encoding="utf-8").splitlines()


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def search(question: str, k: int) -> list[str]:
    """The k passages that share the most words with the question."""
    return sorted(PASSAGES, key=lambda passage: -len(words(passage) & words(question)))[:k]


def answer(question: str, k: int = 3) -> str:
    context = "\n".join(search(question, k))
    reply = client.chat.completions.create(
        model="gpt-6-luna",
        messages=[
            {"role": "system", "content": f"Answer from this alone, in digits.\n\n{context}"},
            {"role": "user", "content": question},
        ],
    )
    return reply.choices[0].message.content
