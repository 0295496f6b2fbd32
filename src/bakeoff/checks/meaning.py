"""The `similar` check."""

from bakeoff.checks.answer import Answer
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.resources import Embedder
from bakeoff.core.message import Message
from bakeoff.core.score import ROUNDING, Score
from bakeoff.gateway.calls import ModelCall
from bakeoff.support.validation import Name
from bakeoff.support.wording import quote

__all__ = ["similar"]

DEFAULT_EMBEDDER = "local/all-MiniLM-L6-v2"


@kind
def similar(text: Name, *, model: Embedder = DEFAULT_EMBEDDER) -> Scorer:
    """Passes when the answer means nearly what that text does. The score is the cosine of their
    embeddings; it passes at 0.8. `model` is a local MiniLM (the `similar` extra), or any
    OpenAI-compatible one.

    For example:

        checks.similar("{{ answer }}", model="openai/text-embedding-3-small", threshold=0.7)
    """
    [route] = model

    async def score(answer: Answer) -> Score:
        if not answer.text.strip():
            return Score(False, 0, "the answer is empty", text, "")
        reply = await answer.session.call(
            ModelCall(route, [Message("user", text), Message("user", answer.text)])
        )
        cosine = 0.0 if answer.session.is_dry else float(reply.text)
        reason = f"similarity {cosine:.2f} between {quote(text)} and {quote(answer.text)}"
        return Score(cosine >= 0.8 - ROUNDING, min(max(cosine, 0), 1), reason, text, answer.text)

    return score
