short: {type: word-count, value: {max: 1}}
fruit: {type: contains-any, value: [apple, pear]}
