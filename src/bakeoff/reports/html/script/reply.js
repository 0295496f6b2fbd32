// Draws one reply: its text or word diff, its checks, and the trace that led to it.

const LONGEST_WHOLE_OUTPUT = 8000;
const STEP_TONES = { failed: "bad", blocked: "warning", faked: "quiet" };

/** `before` is the text to diff against, if the reader asked for that. */
function drawOutput(output, before) {
  if (output === undefined) return null;
  if (!output) return h("div.output", h("em", "An empty reply"));
  const { text, draw } = before === undefined ? { text: output, draw: formatText } : wordDiff(before, output);
  if (text.length > LONGEST_WHOLE_OUTPUT) return startOfText("div.output", text, LONGEST_WHOLE_OUTPUT, draw);
  return h("div.output.text", draw(text));
}

function drawCheck({ name, status, score, reason, basis }) {
  const title = h("p", h("b", name), score && [" ", h("span.score", score)]);
  return h("li", mark(status), h("div", title, reason && foldedText("div.reason", reason), basis && fieldList(basis)));
}

function drawStep({ kind, depth = 0, status, name, speech, gist, fields, patch }) {
  const title = [
    h("span.kind", kind),
    name && h("b", name),
    STEP_TONES[status] && h(`span.pill.${STEP_TONES[status]}`, status),
  ];
  const detail = patch ? drawPatch(patch) : fields && fieldList(fields);
  const step = detail
    ? h("li", h("details", h("summary", title, h("span.gist", gist)), detail))
    : h("li", h("p.title", title), speech && foldedText("div", speech));
  step.classList.toggle("speech", speech !== undefined);
  step.style.setProperty("--depth", depth);
  return step;
}

const drawTrace = (steps) => h("ol.trace", steps.map(drawStep));

/**
 * `before` is the text to diff against, if any. `checksFirst` is for long replies, which would
 * push the checks out of sight.
 */
function drawReply(reply, { before, checksFirst }) {
  const checks = reply.checks && h("ul.checks", reply.checks.map(drawCheck));
  return h(
    "div.reply",
    reply.error && h("p.problem.text", reply.error),
    checksFirst && checks,
    drawOutput(reply.output, before),
    reply.notes?.map((note) => h("p.problem.text", withBreaks(note))),
    !checksFirst && checks,
    reply.trace && part("Trace", drawTrace(reply.trace)),
    reply.reasoning && fold("The model's reasoning", h("div.text", formatText(reply.reasoning))),
    reply.judgeReplies && fold("The judge's whole reply", fieldList(reply.judgeReplies)),
    reply.facts && h("p.facts", reply.facts.map((fact) => h("span", fact))),
  );
}
