def answer(country):
    return {"Norway": "Oslo", "Bolivia": "La Paz"}.get(country, "Unknown")
