"""Typed mathematics, read by one grammar and never executed. Read `formula` first.

- `formula` has the entry points.
- `idioms` and `latex` rewrite it as plain text, and `lexer` cuts that into tokens.
- `spelling` knows that θ is theta, and `functions` lists what may be called.
- `arithmetic`, `calculus` and `conditions` are the grammar. Each parser extends the one before.
- `events` adds the states of a network's variables, and `questions` adds P, E, Var and Cov.
- `ambiguity` refuses text with two readings, and `size_guards` text that would be huge.

To extend the grammar, subclass `CaseParser` in a new file, write a method for each new rule, and
start it with `formula.read_all`.
"""
