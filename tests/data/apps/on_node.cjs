// A weather app on Node's openai package. Usage: node on_node.cjs QUESTION STREAM
const { OpenAI } = require("openai");

const [question, stream] = process.argv.slice(2);
const town = { type: "object", properties: { town: { type: "string" } } };
const forecast = { name: "forecast", parameters: town, parse: JSON.parse };
const tools = [
  { type: "function", function: { ...forecast, function: ({ town }) => `rain in ${town}` } },
];

new OpenAI().chat.completions
  .runTools({
    model: "gpt-4o-mini",
    messages: [{ role: "user", content: question }],
    tools,
    stream: stream === "true",
  })
  .finalContent()
  .then(console.log);
