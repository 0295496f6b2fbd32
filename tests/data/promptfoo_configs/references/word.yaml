word: cherry
