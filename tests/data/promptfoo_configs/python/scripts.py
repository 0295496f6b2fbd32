def make_prompt(context):
    return "Say: {{ text }}"


def call_api(prompt, options, context):
    if context["vars"]["text"] == "outage":
        return {"error": "the service is down"}
    usage = {"total": 3, "prompt": 2, "completion": 1}
    return {"output": prompt + options["config"]["ending"], "tokenUsage": usage, "cost": 0.01}


def get_var(name, prompt, other_vars):
    return {"output": f"made for {name}"}


def get_assert(output, context):
    return "made for text" in output


def generate_tests():
    return [{"vars": {"text": "generated"}, "assert": [{"type": "word-count", "value": 2}]}]
