def shouted(output, context):
    word = context["vars"]["word"]
    return f"{word} {word.upper()}"


def get_var(name, prompt, variables):
    return {"output": f"{variables['word']} {variables['word'].upper()}"}
